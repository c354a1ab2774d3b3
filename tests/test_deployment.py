"""The files in deploy/, and the shells' completions, against the real command."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.repositories import add_scale
from tests.server import WEIR, Pending, run_weir, wait_until
from tests.valkey_nodes import free_ports

DEPLOY = Path(__file__).parent.parent / "deploy"


def instruction(name):
    return re.search(rf"^{name} (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)[1]


def status_of(port, path):
    try:
        return Pending(port, "GET", path).reply().status
    except ConnectionError:
        return None


def test_the_runtimes_probes_follow_the_images_server(tmp_path):
    """With a free port, and this machine's folders, in place of the container's."""
    (container,) = yaml.safe_load((DEPLOY / "kserve.yaml").read_text())["spec"]["containers"]
    assert container["image"].endswith(run_weir("--version").stdout.split()[-1])
    assert json.loads(instruction("ENTRYPOINT"))[0].endswith("/bin/weir")
    live, ready = (container[probe]["httpGet"] for probe in ("livenessProbe", "readinessProbe"))
    assert live["port"] == ready["port"] == container["ports"][0]["containerPort"]
    [port] = free_ports(1)
    add_scale(tmp_path / "models", 1)

    def here(text):
        text = text.replace("/mnt/models", f"{tmp_path}/models").replace("/data", str(tmp_path))
        return text.replace(str(live["port"]), str(port)).replace("0.0.0.0", "127.0.0.1")

    environment = dict(here(pair).split("=") for pair in instruction("ENV").split())
    command = [WEIR, *map(here, container["args"])]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            wait_until(lambda: server.poll() is not None or status_of(port, ready["path"]) == 200)
            assert status_of(port, "/v2/models/scale/ready") == 200
            server.terminate()
            wait_until(lambda: status_of(port, ready["path"]) != 200)
            assert (status_of(port, ready["path"]), status_of(port, live["path"])) == (503, 200)
        finally:
            server.kill()
        assert "is ignored" not in server.stderr.read()


COMPLETE = {
    "bash": 'source <(weir completions bash); COMP_WORDS=({line}""); '
    "COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _weir; printf '%s\\n' ${{COMPREPLY[@]}}",
    "zsh": "autoload -Uz compinit; compinit -u; source <(weir completions zsh); emulate bash; "
    "setopt ksharrays; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _weir; "
    "printf '%s\\n' ${{COMPREPLY[@]}}",
    "fish": "weir completions fish | source; complete --do-complete '{line}'",
}


@pytest.mark.parametrize("shell", COMPLETE)
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("weir com", {"compare", "completions"}),
        ("weir bench sw", {"sweep"}),
        ("weir serve model.onnx --dr", {"--drain-delay", "--drain-timeout"}),
        ("weir bench load --latency", {"--latency-bound"}),
    ],
)
def test_completions(shell, line, expected, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    command = [shutil.which(shell), "-c", COMPLETE[shell].format(line=line)]
    environment = {"PATH": f"{WEIR.parent}:/usr/bin:/bin", "HOME": tmp_path}
    result = subprocess.run(
        command, capture_output=True, text=True, env=environment, cwd="/proc/sys"
    )
    offered = set(result.stdout.split())
    if shell == "zsh":  # Its compgen leaves the prefix to compadd, which needs a terminal.
        offered = {word for word in offered if word.startswith(line.split()[-1])}
    assert offered == expected, result.stderr
