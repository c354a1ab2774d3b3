import contextlib

import pytest

from tests.server import Server


@pytest.fixture
def serve():
    """Starts servers, and at the end of the test checks that each stops cleanly."""
    with contextlib.ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(Server(*arguments))
