"""The wheel and the tarball that `make dist` leaves, and the rules that they are made by."""

import itertools
import os
import re
import shutil
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import pytest

from dist_build import crates, elf, manylinux
from dist_build.bundle import private_soname, private_symbols, private_versions
from dist_build.conda_notices import conda_notices
from dist_build.elf import Symbol
from dist_build.notice import Notice, write_notices
from dist_build.scrub import scrub
from dist_build.toolchain import NATIVE, ROOT, tool
from tests import faults, graphs, script_models, task_models
from tests.graphs import floats
from tests.processes import family_of, read_proc
from tests.server import WEIR


def test_scrubbed_paths_keep_their_length_and_lead_nowhere():
    content = b"\0/tmp/b/.env/native/ssl/openssl.cnf\0/etc/hosts\0"
    scrubbed = scrub(content, [Path("/tmp/b/.env"), Path("/tmp/b/.env/native")])
    assert scrubbed == b"\0/proc/0////////////ssl/openssl.cnf\0/etc/hosts\0"
    assert len(scrubbed) == len(content)
    with pytest.raises(ValueError, match="too short"):
        scrub(content, [Path("/tmp")])


def test_everything_is_renamed_but_entry_points_and_what_the_system_defines():
    symbols = [
        Symbol("__cxa_throw", "CXXABI_1.3", defined=True),
        Symbol("weir_backend", "", defined=True),
        Symbol("stderr", "GLIBC_2.2.5", defined=True),
        Symbol("PyList_New", "", defined=False),
    ]
    assert private_symbols(symbols) == {"__cxa_throw": "__cxa_throw.weir"}
    assert private_soname("libstdc++.so.6") == "libstdc++-weir.so.6"
    assert private_versions(b"GLIBCXX_3.4\0GLIBC_2.3\0") == b"glibcxx_3.4\0GLIBC_2.3\0"


def test_symbols_newer_than_manylinux_are_found():
    versions = ["GLIBC_2.3", "GLIBC_2.28", "GLIBC_2.34", "GLIBC_PRIVATE", "GLIBCXX_3.4.32", ""]
    symbols = [Symbol("f", version, defined=False) for version in versions]
    assert manylinux.too_new(symbols) == ["f@GLIBC_2.34", "f@GLIBC_PRIVATE"]


def test_the_server_asks_no_more_of_the_system_than_manylinux_has():
    assert manylinux.too_new(elf.symbols_of(WEIR)) == []


def test_a_library_with_no_notice_fails_the_build(tmp_path):
    with pytest.raises(SystemExit, match=r"mystery-1\.0 can't be shipped"):
        write_notices([Notice("mystery", "1.0", "MIT", "", texts={})], tmp_path)
    with pytest.raises(SystemExit, match="libstray"):
        conda_notices({NATIVE.resolve() / "lib/libstray.so"})


def test_a_crate_that_only_names_its_licence_gets_the_standard_text(tmp_path):
    crate = {"name": "c", "version": "1", "license": "MIT/Apache-2.0", "repository": None}
    crate |= {"authors": ["Ada"], "manifest_path": tmp_path / "Cargo.toml"}
    assert set(crates.crate_notice(crate).texts) == {"MIT.txt", "Apache-2.0.txt", "AUTHORS"}


def built(pattern):
    found = list(ROOT.glob(f"dist/{pattern}"))
    assert len(found) == 1, "run `make dist` first"
    return found[0]


def succeed(*command, env=None):
    result = subprocess.run(command, capture_output=True, text=True, cwd="/", env=env, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def unpack_and_move(folder):
    with tarfile.open(built("weir-*.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    (unpacked,) = folder.iterdir()
    return unpacked.rename(folder / "moved elsewhere")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    succeed(sys.executable, "-m", "venv", folder)
    succeed(folder / "bin/pip", "install", built("weir_serve-*-manylinux_2_28_*.whl"))
    return folder


@pytest.fixture(scope="module", params=["wheel", "tarball"])
def installed(request, tmp_path_factory):
    """A package's prefix, and its command."""
    if request.param == "wheel":
        venv = request.getfixturevalue("venv")
        return next(venv.glob("lib/*/site-packages/weir")), venv / "bin/weir"
    prefix = unpack_and_move(tmp_path_factory.mktemp("tarball"))
    return prefix, prefix / "bin/weir"


@pytest.mark.heavy
def test_a_package_serves_with_nothing_from_the_checkout(installed, serve, tmp_path, monkeypatch):
    prefix, command = installed
    monkeypatch.setattr("tests.server.WEIR", command)
    server = serve(graphs.save(tmp_path, "sum", graphs.SUM))
    assert server.infer("sum", {"x": floats([[1, 2, 3]])})["y"].tolist() == [6]

    maps = "".join(read_proc(each, "maps") for each in family_of(server))
    mapped = {Path(path) for path in re.findall(r" (/.*)", maps)}
    assert prefix / "lib/weir/libweir_onnxruntime.so" in mapped
    assert not [path for path in mapped if path.is_relative_to(ROOT)]


@pytest.mark.heavy
def test_a_packages_runner_is_held_to_the_budget(installed, serve, tmp_path, monkeypatch):
    """Its malloc must be the one that the renamed libraries call."""
    monkeypatch.setattr("tests.server.WEIR", installed[1])
    server = serve(graphs.save(tmp_path, "m", faults.STRINGS), "--max-memory", "256MB")
    assert "out of memory" in server.infer("m", faults.strings(1000, 10**6)).error
    assert server.infer("m", faults.strings(1, 2))["y"] == 3


@pytest.mark.heavy
def test_an_exception_in_the_runtime_becomes_a_message(installed, tmp_path):
    (tmp_path / "broken.onnx").write_text("not a model")
    command = [installed[1], "check", tmp_path / "broken.onnx"]
    result = subprocess.run(command, capture_output=True, text=True, env={})
    assert result.returncode == 2
    assert "protobuf" in result.stderr.lower()


@pytest.mark.heavy
def test_a_package_holds_no_path_of_this_machine(installed):
    paths = [os.fsencode(path) for path in (ROOT, Path.home() / ".cargo")]
    for file in filter(Path.is_file, installed[0].rglob("*")):
        content = file.read_bytes()
        assert not [path for path in paths if path + b"/" in content], file


@pytest.mark.heavy
def test_a_package_carries_the_notices_of_what_is_in_it(installed, request):
    folder = installed[0] / "share/licenses/weir"
    libraries = "libstdcxx libprotobuf libabseil libonnx libcurl openssl krb5 spdlog simdjson"
    libraries += " libgrpc rocksdb libhiredis prometheus-cpp libjpeg-turbo libpng libwebp-base"
    compiled_in = "libboost-headers cli11 nlohmann_json tokenizers onig_sys rust-std"
    names = f"{libraries} {compiled_in}".split()
    if request.node.callspec.id == "wheel":
        names.append("nanobind")
    for name in names:
        assert any(folder.glob(f"{name}-[0-9]*/*")), name
        assert f"\n{name}-" in (folder / "NOTICES.txt").read_text()
    assert any(folder.glob("onnxruntime-1*/ThirdPartyNotices.txt"))


@pytest.mark.heavy
def test_a_package_exports_nothing_that_another_library_could_define(installed):
    for binary in elf.binaries_in(installed[0]):
        names = private_symbols([s for s in elf.symbols_of(binary) if ".weir" not in s.name])
        if binary.name == "weir-runner":  # It replaces malloc, in a process of its own.
            names = [name for name in names if not re.search("alloc|memalign|^free$", name)]
        assert not names


@pytest.mark.heavy
@pytest.mark.parametrize("version", ["3.12", "3.14"])
def test_the_same_wheel_serves_later_pythons(version, tmp_path):
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
    succeed(*create, "--prefix", tmp_path / "python", f"python={version}", "python-gil", "pip")
    python = tmp_path / "python/bin/python"
    succeed(python, "-m", "pip", "install", built("*.whl"))
    script = "import sys, weir; print(weir.load(sys.argv[1]).tag(['the cats'])[0][0].word)"
    assert succeed(python, "-c", script, task_models.tagger(tmp_path / "tagger")) == "cats\n"


@pytest.mark.heavy
def test_scripts_run_on_the_python_that_has_the_wheel(venv, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.server.WEIR", venv / "bin/weir")
    script_models.add_script(tmp_path, "m", script_models.DOUBLE)
    server = serve(tmp_path)
    assert server.infer("m", {"x": floats([2])})["y"] == 4
    assert str(venv) in server.status("m")["reason"]


@pytest.mark.heavy
def test_the_wheel_is_small():
    assert built("*.whl").stat().st_size < 100e6


@pytest.mark.heavy
def test_auditwheel_agrees_with_the_tag(tmp_path):
    succeed(sys.executable, "-m", "venv", tmp_path)
    succeed(tmp_path / "bin/pip", "install", "auditwheel==6.8.2")
    verdict = " ".join(succeed(tmp_path / "bin/auditwheel", "show", built("*.whl")).split())
    assert f'consistent with the following platform tag: "{manylinux.TAG}"' in verdict


@pytest.mark.heavy
def test_the_command_does_not_import_the_package(venv):
    command = [venv / "bin/python", "-X", "importtime", venv / "bin/weir", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "_weir_command" in imports
    assert not {"weir", "numpy"} & set(imports)


USES = {
    "weir": """
        import weir
        with weir.load(model) as loaded:
            assert loaded.infer({"x": x})["y"].tolist() == [6]
        try:
            weir.load(broken)
        except weir.WeirError as error:
            assert "protobuf" in str(error).lower()
        else:
            raise AssertionError("loaded a broken model")
    """,
    "onnxruntime": """
        import onnxruntime
        assert onnxruntime.InferenceSession(model).run(None, {"x": x})[0].tolist() == [6]
    """,
    "torch": """
        import torch
        assert torch.from_numpy(x).sum() == 6
    """,
    "grpc": """
        import grpc
        grpc.server(None)
    """,
    "protobuf": """
        from google.protobuf.wrappers_pb2 import Int32Value
        assert Int32Value.FromString(Int32Value(value=6).SerializeToString()).value == 6
    """,
}
# Each neighbour both before and after each other, with Weir at every place among them.
NEIGHBOURS = [name for name in USES if name != "weir"]
ORDERS = [
    [*others[:place], "weir", *others[place:]]
    for others, place in itertools.product((NEIGHBOURS, NEIGHBOURS[::-1]), range(len(USES)))
]


@pytest.mark.heavy
@pytest.mark.parametrize("order", ORDERS, ids=",".join)
def test_the_wheel_shares_a_process(order, venv, tmp_path):
    (tmp_path / "broken.onnx").write_text("not a model")
    model = graphs.save(tmp_path, "sum", graphs.SUM)
    neighbours = next(ROOT.glob(".env/reference/lib/*/site-packages"))
    preamble = f"""
        import sys, numpy
        sys.path.append({str(neighbours)!r})
        model, broken = sys.argv[1:]
        x = numpy.array([[1, 2, 3]], numpy.float32)
    """
    # Twice, since a later import can also break an earlier one.
    script = "".join(map(textwrap.dedent, [preamble, *(USES[name] for name in order * 2)]))
    succeed(venv / "bin/python", "-c", script, model, tmp_path / "broken.onnx", env={})


@pytest.mark.heavy
def test_a_backend_builds_against_the_tarball_and_serves(serve, tmp_path_factory, monkeypatch):
    prefix = unpack_and_move(tmp_path_factory.mktemp("tarball"))
    project = tmp_path_factory.mktemp("backend")
    # Named so as to replace the one backend that a file's extension can choose.
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(doubler C)
        find_package(weir 0.1 REQUIRED)
        add_library(weir_onnxruntime MODULE "{ROOT}/src/weir/backend/doubler_test_backend.c")
        target_link_libraries(weir_onnxruntime PRIVATE weir::backend pthread)
        install(TARGETS weir_onnxruntime DESTINATION lib/weir)
    """)
    where = [f"-DCMAKE_{variable}={prefix}" for variable in ("PREFIX_PATH", "INSTALL_PREFIX")]
    # With the system's compiler, if there is one.
    compiler = {"CC": shutil.which("cc") or str(tool("gcc"))}
    succeed(tool("cmake"), "-S", project, "-B", project, *where, env=os.environ | compiler)
    succeed(tool("cmake"), "--build", project, "--target", "install")

    (project / "doubler.onnx").touch()
    monkeypatch.setattr("tests.server.WEIR", prefix / "bin/weir")
    server = serve(project / "doubler.onnx")
    assert server.infer("doubler", {"x": floats([1, 2])})["x"].tolist() == [2, 4]
