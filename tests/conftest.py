import contextlib
import subprocess
from pathlib import Path

import pytest

from tests.browser import chromium, tab
from tests.server import Server


@pytest.fixture
def serve():
    """Starts servers, and at the end of the test checks that each stops cleanly."""
    with contextlib.ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(Server(*arguments, **options))


@pytest.fixture(scope="session")
def identity(tmp_path_factory):
    """The files of a self-signed certificate for this machine, and of its key."""
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = folder / "cert.pem", folder / "key.pem"
    command = [Path(__file__).parent.parent / ".env/native/bin/openssl", "req", "-x509", "-noenc"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


@pytest.fixture(scope="module")
def browser():
    with chromium() as it:
        yield it


@pytest.fixture
def page(browser):
    with tab(browser) as it:
        yield it
