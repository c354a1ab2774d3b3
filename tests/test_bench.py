"""`weir bench` on recipes of a few lines of shell."""

import json
import os
import shutil
import signal

import pytest

from tests.recipes import Run, alive, bench, start_bench, write, write_recipe
from tests.server import wait_until

AWKWARD = [
    "$(touch ran) `touch ran`; touch ran",
    'it\'s "quoted" \\ $HOME',
    " two  spaces\tand\nSETTINGS\n",
    "a * [y]aml ?aml",
    "数据",
    "",
]

# Each rank leaves a grandchild in a session of its own, and writes down both processes.
LINGERING = """
(setsid sleep 600 & echo $! $$ >"pids$RANK.new"; mv "pids$RANK.new" "pids$RANK")
until [[ -e pids0 && -e pids1 ]]; do sleep 0.01; done
echo ":::WEIR loss: 1"
"""


def survivors(root):
    pids = [pid for rank in "01" for pid in (root / f"pids{rank}").read_text().split()]
    return [pid for pid in pids if alive(pid)]


def only_programs(root, **scripts):
    """A PATH with these stand-ins, and no real engine or mpirun."""
    for name, script in scripts.items():
        write(root / "bin" / name, f"#!/bin/sh\n{script}\n", executable=True)
    (root / "bin").mkdir(exist_ok=True)
    for name in ("bash", "sh", "xargs"):
        (root / "bin" / name).symlink_to(shutil.which(name))
    return str(root / "bin")


def refusal(root, *arguments, **variables):
    finished = bench(root, *arguments, **variables)
    assert finished.returncode == 2, finished.stdout + finished.stderr
    assert not (root / "weir-results").exists()
    return finished.stderr


def test_a_recipe_is_called_once_with_three_arguments_and_left_as_it_was(tmp_path):
    script = 'printf "%s\\n" "$@"; for n in 9 10 11; do echo ":::WEIR fps: $n"; done'
    write_recipe(tmp_path, script, lr=0.1)
    source = tmp_path / "models/Net/pytorch/scripts/run.sh"
    before = source.stat().st_ctime_ns

    finished = bench(tmp_path, "-e", "NET", "-f", "PyTorch", "-hw", "4p", "-host")
    run = Run(finished)
    assert run.log("run").splitlines()[:4] == [
        *("4", str(tmp_path / "yaml/Net.yaml"), str(run.folder / "tools")),
        ":::WEIR fps: 9",
    ]
    assert source.stat().st_ctime_ns == before
    assert "fps     10     samples/s  ±14.8%" in finished.stdout
    assert "running for" in finished.stderr
    assert (run.json["version"], run.json["settings"]["yaml.lr"]) == (1, "0.1")
    assert run.json["machine"]["cores"] and run.json["versions"]["weir"]


@pytest.mark.parametrize(
    "read",
    [
        "unset ${!v_*}; eval $($3/get_params_for_yaml.sh $2 pytorch_config)",
        'unset ${!v_*}; eval "$($3/get_params_for_yaml.sh $2 pytorch_config)"',
        "unset ${!v_*}; cp $2 copy; eval $($3/get_params_for_yaml.sh copy pytorch_config)",
        ": from the environment",
    ],
)
def test_values_reach_the_recipe_as_typed_and_are_never_run(tmp_path, read):
    settings = {f"v_{i}": value for i, value in enumerate(AWKWARD)}
    write_recipe(tmp_path, read + '\nfor v in ${!v_*}; do printf "%s\\0" "${!v}"; done', **settings)
    assert Run(bench(tmp_path)).log("run").split("\0")[:-1] == AWKWARD
    assert not (tmp_path / "ran").exists()


def test_a_run_keeps_no_secret_of_its_settings(tmp_path):
    secrets = {"HF_TOKEN": "sesame", "db_password": "sesame", "data": "https://me:sesame@host/x"}
    write_recipe(tmp_path, "[[ $HF_TOKEN == s*e ]]", max_tokens=8, **secrets)
    run = Run(bench(tmp_path))
    assert run.json["settings"]["yaml.max_tokens"] == "8"
    assert {run.json["settings"][f"yaml.{key}"] for key in secrets} == {"(hidden)"}
    assert not [f for f in run.folder.rglob("*") if f.is_file() and b"sesame" in f.read_bytes()]


def test_asking_for_a_missing_section_ends_the_recipe(tmp_path):
    write_recipe(tmp_path, "eval $($3/get_params_for_yaml.sh $2 other_config); true")
    assert "no section 'other_config'" in Run(bench(tmp_path), status=1).log("run")


def test_each_rank_gets_its_place_its_devices_and_its_log(tmp_path):
    script = "echo $RANK $LOCAL_RANK $WORLD_SIZE [$CUDA_VISIBLE_DEVICES] $DEVICE_ID"
    script += " $MASTER_ADDR:$MASTER_PORT"
    write_recipe(tmp_path, script, launch="per-rank", device_group_2p="6 3", master_port=1234)
    run = Run(bench(tmp_path, "-hw", "2p"))
    assert run.log("rank0") == "0 0 2 [6,3] 6 127.0.0.1:1234\n"
    assert run.log("rank1") == "1 1 2 [6,3] 3 127.0.0.1:1234\n"
    assert Run(bench(tmp_path, "-hw=4p")).log("rank3") == "3 3 4 [] 127.0.0.1:1234\n"


def test_figures_come_from_logs_that_a_recipe_writes_itself(tmp_path):
    line = ":::ABK 1.0.0 net 2026-01-01 00:00:00.0 (train.py:9) fps: 681.5"
    write_recipe(tmp_path, f'cd "$WEIR_RUN_DIR"; mkdir 0; echo "{line}" >0/hw_net.log')
    assert json.loads(bench(tmp_path, "--json").stdout)["figures"][0]["value"] == 681.5


def test_a_nan_on_any_rank_fails_and_a_misprinted_figure_is_noted(tmp_path):
    script = 'if ((RANK)); then echo ":::WEIR loss: nan"; else echo ":::WEIR loss: 1"; fi\n'
    write_recipe(tmp_path, script + 'echo ":::WEIR tokens: 1,234"', launch="per-rank")
    result = Run(bench(tmp_path, "-hw", "2p"), status=1).json
    assert "loss ended as nan" in result["notes"]
    assert any(note.startswith("'tokens: 1,234' was passed over") for note in result["notes"])


def test_one_rank_failing_ends_every_process(tmp_path):
    script = LINGERING + "if ((RANK == 1)); then echo out of memory; exit 3; fi; sleep 600"
    write_recipe(tmp_path, script, launch="per-rank")
    finished = bench(tmp_path, "-hw", "2p")
    assert Run(finished, status=1).json["outcome"] == "failed"
    assert "rank1 exited with status 3" in finished.stdout and "out of memory" in finished.stdout
    assert survivors(tmp_path) == []


def test_a_timeout_ends_even_processes_that_ignore_being_asked(tmp_path):
    write_recipe(tmp_path, f"trap '' TERM\n{LINGERING}sleep 600", launch="per-rank")
    run = Run(bench(tmp_path, "-hw", "2p", "--timeout", 2), status=1)
    assert run.json["outcome"] == "timed out"
    assert survivors(tmp_path) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_every_process_and_keeps_the_result(tmp_path, number):
    write_recipe(tmp_path, LINGERING + "touch ready; sleep 600", launch="per-rank")
    with start_bench(tmp_path, "-hw", "2p", "--json") as process:
        wait_until((tmp_path / "ready").exists)
        process.send_signal(number)
        result = json.loads(process.communicate()[0])
    assert process.returncode == 128 + number
    assert (result["outcome"], result["figures"][0]["name"]) == ("interrupted", "loss")
    assert survivors(tmp_path) == []


def test_leftovers_are_stopped_but_not_the_callers_own_children(tmp_path):
    write_recipe(tmp_path, LINGERING, launch="per-rank")
    shell = ["bash", "-c", 'sleep 600 &>/dev/null & echo $! >other; exec "$@"', "bash"]
    finished = bench(tmp_path, "-hw", "2p", prefix=shell)
    other = int((tmp_path / "other").read_text())
    assert alive(other)
    os.kill(other, signal.SIGKILL)
    assert "left processes running" in Run(finished).json["notes"][0]
    assert survivors(tmp_path) == []


def test_list_and_dry_run_start_nothing(tmp_path):
    write_recipe(tmp_path, "touch ran", launch="per-rank")
    write(tmp_path / "a/b/Bert/TensorFlow/SCRIPTS/Run.sh", "")
    write(tmp_path / ".hidden/Old/pytorch/scripts/run.sh", "")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    listed = [line.split()[:2] for line in bench(tmp_path, "-l").stdout.splitlines()]
    assert listed == [["Bert", "tensorflow"], ["Net", "pytorch"]]
    commands = bench(tmp_path, "-e", "net", "-hw", "2p", "--dry-run").stdout
    assert commands.count("run.sh 2 ") == 2 and " RANK=1 " in commands
    assert not (tmp_path / "ran").exists() and not (tmp_path / "weir-results").exists()


def test_bad_choices_list_the_valid_ones(tmp_path):
    assert "no recipe under the working folder" in refusal(tmp_path)
    write_recipe(tmp_path, "true")
    write(tmp_path / "Bert/mindspore/scripts/run.sh", "true\r\n")
    assert "choose a model with -e: Bert, Net" in refusal(tmp_path)
    assert "'VGG'; the choices are Bert, Net" in refusal(tmp_path, "-e", "VGG")
    assert "'jax'; the choices are pytorch" in refusal(tmp_path, "-e", "Net", "-f", "jax")
    assert "1p, 2p, 4p, 8p, cluster, ct" in refusal(tmp_path, "-hw", "3p")
    assert "LF line ends" in refusal(tmp_path, "-e", "Bert")
    assert "--timeout must be" in refusal(tmp_path, "--timeout", "nan")
    assert "excludes" in refusal(tmp_path, "-host", "-docker", "--dry-run")
    assert "is for recipes" in refusal(tmp_path, "--json", "compare", "a", "b")
    twin = write(tmp_path / "copy/NET/pytorch/scripts/run.sh", "true")
    assert f"2 recipes match, and one must: {twin}" in refusal(tmp_path, "-e", "Net")


def test_settings_are_read_as_windows_saves_them_or_refused_with_the_line(tmp_path):
    write_recipe(tmp_path, "echo $lr")
    bad = write(tmp_path / "bad.yaml", "pytorch_config:\n  lr: 1\n  a: b: c\n")
    assert f"{bad}: not valid YAML: illegal map value (line 3)" in refusal(tmp_path, "-y", bad)
    assert "needs mpirun_ip" in refusal(tmp_path, "-hw", "ct")
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "my.yaml").write_bytes("PyTorch_Config:\r\n  lr: 0.5\r\n".encode(encoding))
        assert Run(bench(tmp_path, "-y", "my.yaml")).log("run") == "0.5\n"


def test_a_missing_or_silent_engine_is_named(tmp_path):
    write_recipe(tmp_path, "true", docker_image="net:1")
    path = only_programs(tmp_path)
    assert "no docker or podman" in refusal(tmp_path, "-docker", PATH=path)
    write(tmp_path / "bin/docker", "#!/bin/sh\necho no daemon; exit 1", executable=True)
    assert "docker (no daemon)" in refusal(tmp_path, "-docker", PATH=path)


def test_the_containers_command_line_and_their_removal(tmp_path):
    root, data = tmp_path / "work", write(tmp_path / "data/file", "").parent
    write_recipe(root, "true", launch="per-rank", docker_image="net:1", data_url=str(data))
    podman = 'echo "$@" >>calls; case $1 in ps) echo c0ffee;; run) exit 125;; esac'
    path = only_programs(tmp_path, docker="exit 1", podman=podman)
    assert Run(bench(root, "-docker", PATH=path), status=1).json["settings"]["place"] == "podman"
    _, started, listed, removed = (root / "calls").read_text().splitlines()
    assert f"--workdir {root} --volume {root}:{root} --volume {data}:{data} " in started
    assert " --env RANK " in started and " --env data_url " in started
    assert f" net:1 bash {root}/models/Net/pytorch/scripts/run.sh 1 " in started
    assert f"--label {listed.rpartition('label=')[2]} " in started
    assert removed == "rm --force c0ffee"


def test_a_cluster_names_what_it_lacks_and_tells_the_recipe_its_hosts(tmp_path):
    write_recipe(tmp_path, "echo $1 $CLUSTER $MPIRUN_ALL_IP", mpirun_ip="left:2,right:2")
    path = only_programs(tmp_path)
    assert "no mpirun" in refusal(tmp_path, "-hw", "cluster", PATH=path)
    mpirun = '#!/bin/sh\nif [ "$2" = "$DOWN:1" ]; then echo no route; exit 1; fi'
    write(tmp_path / "bin/mpirun", mpirun, executable=True)
    assert "recipe: right (no route)\n" in refusal(tmp_path, "-hw", "ct", PATH=path, DOWN="right")
    assert Run(bench(tmp_path, "-hw", "ct", PATH=path)).log("run") == "4 True left right\n"


def test_ranks_are_not_left_to_an_open_mpi_that_would_misplace_them(tmp_path):
    write_recipe(tmp_path, "true", launch="per-rank", mpirun_ip="left:1,right:1")
    path = only_programs(tmp_path, mpirun="echo 'mpirun (Open MPI) 4.1.6'")
    assert "needs Open MPI 5" in refusal(tmp_path, "-hw", "ct", PATH=path)


def test_results_compare_with_their_noise_and_make_one_page(tmp_path):
    write_recipe(tmp_path, 'for n in $RATES; do echo ":::WEIR throughput: $n"; done')
    base, slower, noisy = (
        Run(bench(tmp_path, "-hw", hardware, RATES=rates)).folder
        for hardware, rates in [("1p", "99 100 101"), ("2p", "79 80 81"), ("4p", "60 80 100")]
    )
    regression = bench(tmp_path, "compare", base, slower / "result.json")
    assert regression.returncode == 1
    assert "-20.0%" in regression.stdout and "hardware was '1p' and is '2p'" in regression.stdout
    for fine in [(slower, base), (base, noisy), (base, slower, "--tolerance", 25)]:
        assert bench(tmp_path, "compare", *fine).returncode == 0
    assert bench(tmp_path, "compare", base, "yaml/Net.yaml").returncode == 2

    assert bench(tmp_path, "report", "weir-results", "--out", "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text()
    assert "throughput against devices" in page
    assert (page.count("<polyline"), page.count("<circle")) == (1, 3)
    assert bench(tmp_path, "report", base, "--out", base / "result.json").returncode == 2
