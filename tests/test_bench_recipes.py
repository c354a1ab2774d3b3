"""The recipes in recipes/, Open MPI between network namespaces, and podman.

A framework that WEIR_TEST_PYTORCH, WEIR_TEST_TENSORFLOW or WEIR_TEST_MINDSPORE gives no interpreter
for is installed by its recipe. The other tests are skipped where the machine can't run them.
"""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.namespaces import HOSTS, PREFIX, two_hosts
from tests.recipes import Run, alive, bench, write, write_recipe

pytestmark = pytest.mark.heavy

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / ".env/reference/bin/python"


def train(folder, framework, *arguments, settings="", **options):
    yaml = f"{framework}_config:\n  launch: per-rank\n  max_train_steps: 40\n  {settings}"
    python = REFERENCE if framework == "pytorch" and REFERENCE.exists() else ""
    arguments += ("-f", framework, "-y", write(folder / "short.yaml", yaml), "--results", folder)
    options["WEIR_PYTHON"] = os.environ.get(f"WEIR_TEST_{framework.upper()}", str(python))
    return Run(bench(ROOT, "-e", "resnet", *arguments, **options))


def check_learnt_together(run, ranks):
    losses = [point["y"] for point in run.json["series"][0]["points"]]
    assert losses[-1] < losses[0] / 2
    assert run.figures["accuracy"] > 0.3 and run.figures["throughput"] > 0
    logs = [run.log(f"rank{rank}") for rank in range(ranks)]
    assert len({re.search(r"WEIR loss: (.*)", log)[1] for log in logs}) == ranks
    assert len({re.search(r"weight_norm: (.*)", log)[1] for log in logs}) == 1


@pytest.mark.parametrize(
    ("framework", "ranks"),
    [("pytorch", n) for n in (1, 2, 4)]
    + [(name, n) for name in ("tensorflow", "mindspore") for n in (1, 2)],
)
def test_the_recipe_learns(tmp_path, framework, ranks):
    check_learnt_together(train(tmp_path, framework, "-hw", f"{ranks}p"), ranks)


@pytest.fixture
def cluster(tmp_path):
    """Two hosts on a private link, and the options that run `weir bench` on the second."""
    if not all(map(shutil.which, ["mpirun", "unshare"])):
        pytest.skip("needs Open MPI 5")
    with two_hosts() as (_, second):
        # In ssh's place: runs a command line in the host's namespace, under a host name of its own.
        script = f"""#!/bin/sh
            host=$1; shift
            exec ip netns exec {PREFIX}$host unshare --uts sh -c "hostname node${{host##*.}}; $*"
        """
        agent = write(tmp_path / "enter", script, executable=True)
        yield {"prefix": ["ip", "netns", "exec", second], "PRTE_MCA_plm_ssh_agent": str(agent)}


def test_pytorch_learns_across_two_hosts(tmp_path, cluster):
    settings = f"mpirun_ip: {HOSTS[0]}:1,{HOSTS[1]}:1\n  GLOO_SOCKET_IFNAME: weir0"
    finished = train(tmp_path, "pytorch", "-hw", "cluster", settings=settings, **cluster)
    check_learnt_together(finished, 2)


def test_ranks_are_placed_in_the_order_of_the_hosts(tmp_path, cluster):
    script = 'echo $(ip -brief address show weir0) $RANK $LOCAL_RANK $DEVICE_ID "$text"'
    settings = {"launch": "per-rank", "device_group_2p": "5 7", "text": "$(touch ran); 'a'  b"}
    write_recipe(tmp_path, script, mpirun_ip=f"{HOSTS[0]}:2,{HOSTS[1]}:2", **settings)
    finished = Run(bench(tmp_path, "-hw", "ct", **cluster))
    for rank in range(4):
        log = finished.log(f"rank{rank}")
        assert f" {HOSTS[rank // 2]}/24 " in log
        assert log.endswith(f" {rank} {rank % 2} {'57'[rank % 2]} {settings['text']}\n")


def test_unfinished_lines_stay_with_their_ranks(tmp_path, cluster):
    script = "printf a$RANK; : >$RANK; until [[ -e 0 && -e 1 ]]; do sleep 0.1; done\n"
    script += "sleep 0.5; seq $RANK 2 20000"
    write_recipe(tmp_path, script, launch="per-rank", mpirun_ip=f"{HOSTS[0]}:1,{HOSTS[1]}:1")
    finished = Run(bench(tmp_path, "-hw", "ct", **cluster))
    for rank in range(2):
        numbers = "".join(f"{n}\n" for n in range(rank, 20001, 2))
        assert finished.log(f"rank{rank}") == f"a{rank}{numbers}"


def test_a_rank_failing_ends_the_cluster(tmp_path, cluster):
    script = "if ((RANK == 0)); then echo $$ >new; mv new pid; exec sleep 600; fi\n"
    script += "until [[ -e pid ]]; do sleep 0.1; done; exit 3"
    write_recipe(tmp_path, script, launch="per-rank", mpirun_ip=f"{HOSTS[0]}:1,{HOSTS[1]}:1")
    assert "status 3" in Run(bench(tmp_path, "-hw", "ct", **cluster), status=1).json["notes"][0]
    assert not alive((tmp_path / "pid").read_text().strip())


def test_a_host_that_is_not_there_is_named(tmp_path, cluster):
    write_recipe(tmp_path, "touch ran", launch="per-rank", mpirun_ip=f"{HOSTS[0]}:1,10.77.0.3:1")
    finished = bench(tmp_path, "-hw", "ct", **cluster)
    assert finished.returncode == 2 and "recipe: 10.77.0.3 (" in finished.stderr
    assert not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """An image of this machine's Bash and a few other programs."""
    if not shutil.which("podman"):
        pytest.skip("needs podman")
    programs = [f"/usr/bin/{name}" for name in ("bash", "cat", "env", "sleep")]
    linked = subprocess.check_output(["ldd", *programs], text=True)
    libraries = {Path(path) for path in re.findall(r"(/\S+) \(0x", linked)}
    archive = tmp_path_factory.mktemp("image") / "files.tar"
    with tarfile.open(archive, "w", dereference=True) as tar:
        for file in [*programs, *libraries]:
            tar.add(file)
    name = f"localhost/weir-test:{os.getpid()}"
    subprocess.run(["podman", "import", "--change", "ENV PATH=/usr/bin", archive, name], check=True)
    try:
        trial = ["podman", "run", "--rm", "--network=host", name, "bash", "-c", ":"]
        if (tried := subprocess.run(trial, capture_output=True, text=True)).returncode != 0:
            pytest.skip(f"podman can't start a container here: {tried.stderr}")
        yield name
    finally:
        subprocess.run(["podman", "rmi", name], check=True)


PODMAN = ["-docker", "--engine", "podman"]


def test_the_settings_helper_works_in_a_container(tmp_path, image):
    script = "[[ ! -e /usr/bin/ls ]] || exit; unset lr\n"
    script += 'eval $($3/get_params_for_yaml.sh $2 pytorch_config); echo ":::WEIR lr: $lr"'
    write_recipe(tmp_path, script, docker_image=image, lr=0.25)
    assert Run(bench(tmp_path, *PODMAN)).figures == {"lr": 0.25}


def test_a_rank_failing_leaves_no_container(tmp_path, image):
    script = "if ((RANK == 0)); then : >started; sleep 600; fi\n"
    script += "until [[ -e started ]]; do sleep 0.1; done; exit 3"
    write_recipe(tmp_path, script, launch="per-rank", docker_image=image)
    finished = Run(bench(tmp_path, "-hw", "2p", *PODMAN), status=1)
    assert "rank1 exited with status 3" in finished.json["notes"][0]
    assert not subprocess.check_output(["podman", "ps", "-aq", "--filter", f"ancestor={image}"])
