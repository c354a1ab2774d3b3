"""Builds one of Weir's optional backends against the runtime that this Python has installed."""

import argparse
import importlib.util
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).absolute().parent
INSTALLED = HERE.parent.name == "weir" and HERE.parent.parent.name == "share"
# A checkout's build tree links to its sources, which lie beside the header.
HEADERS = next(p / "include" for p in HERE.resolve().parents if (p / "include/weir").is_dir())
PLUGINS = (HERE.parents[2] if INSTALLED else HERE.parent / "build") / "lib/weir"
CUDA_SOURCES = ("gpu_cuda.cc", "replayer.cc")


@dataclass
class Plan:
    about: str
    sources: list[Path]
    compile_flags: list[str]
    link_flags: list[str]
    objects: list[Path] = field(default_factory=list)


def run(*command: str | Path) -> None:
    if subprocess.run(command).returncode != 0:
        sys.exit(f"This failed: {shlex.join(map(str, command))}")


def folder_of(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    # Run as a script, this folder's own torch/ and openvino/ are on the path, and have no origin.
    if spec is None or spec.origin is None:
        sys.exit(f"{sys.executable} has no {package}: run `pip install {package}` first.")
    return Path(spec.origin).parent


def sources_of(backend: str, leave_out: Sequence[str] = ()) -> list[Path]:
    files = sorted((HERE / backend).glob("*.cc"))
    return [file for file in files if file.name not in leave_out and "_test" not in file.name]


def linking(folder: Path, libraries: Sequence[str]) -> list[str]:
    # Some are needed only for the operators that they register as they load.
    flags = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-Wl,--no-as-needed"]
    return flags + [f"-l:{library}" for library in libraries]


def find_nvcc() -> Path | None:
    home = os.environ.get("CUDA_HOME")
    places = f"{home}/bin" if home else f"{os.environ.get('PATH', '')}:/usr/local/cuda/bin"
    found = shutil.which("nvcc", path=places)
    return Path(found).resolve() if found else None


def add_cuda(plan: Plan, nvcc: Path, compiler: str, scratch: Path) -> None:
    headers = next(nvcc.parents[1].rglob("cuda_runtime_api.h")).parent
    runtime = next(nvcc.parents[1].rglob("libcudart_static.a"))
    kernel = scratch / "statistics.o"
    # Code for each generation of GPU since Turing, and PTX for those to come.
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in (75, 80, 90)]
    targets.append("-gencode=arch=compute_90,code=compute_90")
    flags = ["-std=c++20", "-O3", f"-ccbin={compiler}", "-Xcompiler=-fPIC,-fvisibility=hidden"]
    run(nvcc, *flags, *targets, f"-I{HEADERS}", "-c", HERE / "torch/statistics.cu", "-o", kernel)
    plan.compile_flags += ["-isystem", str(headers)]
    plan.objects += [kernel, runtime]
    plan.link_flags += ["-l:libtorch_cuda.so", "-l:libc10_cuda.so", "-ldl", "-lrt"]


def torch_plan(cuda: bool | None, compiler: str, scratch: Path) -> Plan:
    home = folder_of("torch")
    nvcc = find_nvcc() if cuda is not False else None
    usable = nvcc is not None and (home / "lib/libtorch_cuda.so").exists()
    if cuda and not usable:
        sys.exit("--cuda needs a CUDA build of PyTorch, and nvcc on PATH or in CUDA_HOME/bin.")
    plan = Plan(
        "for the CPU and CUDA" if usable else "for the CPU alone",
        sources_of("torch", ["gpu_none.cc"] if usable else CUDA_SOURCES),
        ["-isystem", f"{home}/include", "-isystem", f"{home}/include/torch/csrc/api/include"],
        linking(home / "lib", ["libtorch.so", "libtorch_cpu.so", "libc10.so"]),
    )
    if nvcc and usable:
        add_cuda(plan, nvcc, compiler, scratch)
    return plan


def openvino_plan() -> Plan:
    home = folder_of("openvino")
    library = next((home / "libs").glob("libopenvino.so*")).name
    headers = ["-isystem", f"{home}/include"]
    return Plan("for the CPU", sources_of("openvino"), headers, linking(home / "libs", [library]))


def build(plan: Plan, compiler: str, plugin: Path, scratch: Path) -> None:
    # As one file, since a runtime's headers take far longer to compile than the backend.
    unit = scratch / f"{plugin.stem}.cc"
    unit.write_text("".join(f'#include "{file}"  // NOLINT\n' for file in plan.sources))
    flags = ["-std=c++20", "-O1", "-fPIC", "-fvisibility=hidden", "-pthread", f"-I{HEADERS}"]
    flags += ["-Wall", "-Wextra", "-Wno-missing-field-initializers", *plan.compile_flags]
    entry = {"directory": str(scratch), "file": str(unit)}
    commands = [{**entry, "arguments": [compiler, *flags, "-c", str(unit)]}]
    (scratch / "compile_commands.json").write_text(json.dumps(commands))

    # A server may have the old one mapped, so that is replaced and not written over.
    unfinished = plugin.with_suffix(".unfinished")
    run(compiler, *flags, "-shared", unit, *plan.objects, *plan.link_flags, "-o", unfinished)
    unfinished.replace(plugin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["torch", "openvino"])
    parser.add_argument("--out", type=Path, default=PLUGINS, help="default: where Weir looks")
    parser.add_argument(
        "--cuda", action=argparse.BooleanOptionalAction, help="default: if nvcc is found"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the working files here")
    options = parser.parse_args()

    compiler = shutil.which(os.environ.get("CXX", "g++"))
    if compiler is None:
        sys.exit("There is no C++ compiler: install g++ 12 or later, or name one in CXX.")
    plugin = options.out.absolute() / f"libweir_{options.backend}.so"
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).absolute()
        try:
            for folder in (plugin.parent, scratch):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            sys.exit(f"{error}. Choose a folder with --out, and name it in WEIR_BACKEND_PATH.")
        print(
            f"Building the {options.backend} backend, which may take a minute or two.", flush=True
        )
        is_torch = options.backend == "torch"
        plan = torch_plan(options.cuda, compiler, scratch) if is_torch else openvino_plan()
        build(plan, compiler, plugin, scratch)
    print(f"Built {plugin}, {plan.about}.")


if __name__ == "__main__":
    main()
