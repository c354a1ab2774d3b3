"""How soon the console shows a large tensor and a large graph, and what its first page weighs."""

import os
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnx.parser
from playwright.sync_api import Browser, Response, sync_playwright

from benchmarks import servers
from benchmarks.errors import BenchmarkError
from benchmarks.goals import Verdict
from benchmarks.process import Command, Server, serving

_ROUNDS = 5
_USABLE_SECONDS = 3
_FIRST_PAGE_BYTES = 500_000
# WebGL in software, so that the figures don't depend on a graphics card.
_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]

# Reading a pixel back waits for WebGL to finish.
_TENSOR_DRAWN = """() => {
    const canvas = document.querySelector("canvas.picture");
    const gl = canvas?.getContext("webgl2"), pixel = new Uint8Array(4);
    gl?.readPixels(canvas.width / 2, canvas.height / 2, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
    return pixel[3] > 0;
}"""
_GRAPH_DRAWN = "() => document.querySelector('.graph .face') !== null"
_MODELS_LISTED = "() => document.querySelector('tbody a') !== null"


def measure(weir: Path) -> Iterator[Verdict]:
    program = os.environ.get("WEIR_CHROMIUM") or shutil.which("chromium")
    if program is None:
        raise BenchmarkError("the console needs chromium on PATH, or WEIR_CHROMIUM")
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        with serving(_viewer(weir), _large_tensor(Path(scratch))) as endpoint:
            yield _picture("a tensor of 16M elements", browser, endpoint.url("/"), _TENSOR_DRAWN)
        with serving(servers.weir(weir), _large_graph(Path(scratch))) as endpoint:
            graph = endpoint.url(f"/#/graph?model={endpoint.model_name}&node=1000")
            yield _picture("a graph of 2,000 nodes", browser, graph, _GRAPH_DRAWN)
            _, size = _visit(browser, endpoint.url("/"), _MODELS_LISTED)
    goal, measured = f"under {_FIRST_PAGE_BYTES // 1000} KB", f"{size / 1000:.0f} KB"
    yield Verdict("Console, first page gzipped", goal, measured, size < _FIRST_PAGE_BYTES)


def _viewer(weir: Path) -> Server:
    def command(file: Path, port: int) -> Command:
        return Command([weir, "view", file, "--http-port", str(port)], ready_path="/weir/console")

    return Server("weir-view", command)


def _large_tensor(folder: Path) -> Path:
    file = folder / "large.npy"
    np.save(file, np.random.default_rng(0).standard_normal((4096, 4096), np.float32))
    return file


def _large_graph(folder: Path) -> Path:
    """A chain with skips and no name scopes, so that the console must group it."""
    nodes = " ".join(f"t{i + 1} = Add (t{i}, t{max(i - 4, 0)})" for i in range(2000))
    header = '<ir_version: 10, opset_import: ["": 18]>'
    text = f"{header} chain (float[n] t0) => (float[n] t2000) {{ {nodes} }}"
    onnx.save(onnx.parser.parse_model(text), folder / "chain.onnx")
    return folder / "chain.onnx"


def _picture(subject: str, browser: Browser, url: str, drawn: str) -> Verdict:
    seconds = statistics.median(_visit(browser, url, drawn)[0] for _ in range(_ROUNDS))
    work, goal = f"Console, first picture of {subject}", f"under {_USABLE_SECONDS} s"
    return Verdict(work, goal, f"{seconds:.2f} s", seconds < _USABLE_SECONDS)


def _visit(browser: Browser, url: str, done: str) -> tuple[float, int]:
    """The seconds until `done` and the bytes received, with an empty cache."""
    responses: list[Response] = []
    # Playwright polls with eval(), which the page's Content-Security-Policy forbids.
    with browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.on("response", lambda response: responses.append(response))
        start = time.perf_counter()
        page.goto(url, wait_until="commit")
        page.wait_for_function(done)
        seconds = time.perf_counter() - start
        page.evaluate("document.fonts.ready.then(() => {})")
        return seconds, sum(int(each.headers["content-length"]) for each in responses)
