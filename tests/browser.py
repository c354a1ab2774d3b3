"""Drives the console in Chromium."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import urllib.parse

import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.server import WEIR, Server, wait_until

PATIENCE_MS = 120_000  # Only so that a broken test ends.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SOFTWARE = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]

READ_PIXELS = """(canvas, cells) => {
    const [left, top, width, height] = canvas.dataset.placement.split(" ").map(Number);
    const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    pen.drawImage(canvas, 0, 0);
    return cells.map(([row, column]) => [...pen.getImageData(
        Math.floor(left + (column + 0.5) * width), Math.floor(top + (row + 0.5) * height), 1, 1
    ).data]);
}"""


class Weir(Server):
    """A server started with just these arguments."""

    def __init__(self, *arguments, cwd="/"):
        self._log = tempfile.NamedTemporaryFile("w")  # noqa: SIM115 (closed with the server)
        self.process = subprocess.Popen(
            [WEIR, *map(str, arguments)], stderr=self._log, cwd=cwd, env={}
        )
        self.port = int(wait_until(self._announced_port)[1])


class Viewer(Weir):
    def __init__(self, *dumps):
        super().__init__("view", *dumps)


def launch(kind, *flags):
    program = os.environ.get("WEIR_CHROMIUM") or shutil.which("chromium")
    assert program, "the console's tests need chromium on PATH, or WEIR_CHROMIUM"
    return kind.launch(executable_path=program, args=[*QUIET, *SOFTWARE, *flags])


@contextlib.contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, launch(playwright.chromium) as browser:
        yield browser


@contextlib.contextmanager
def tab(browser, **options):
    """A page that may not throw, break its Content-Security-Policy, or ask another host."""
    faults = []
    options |= {"viewport": {"width": 1360, "height": 860}, "ignore_https_errors": True}
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        local = re.compile(r"(blob:)?https?://127\.0\.0\.1:")
        page.on("request", lambda request: local.match(request.url) or faults.append(request.url))
        yield page
    assert not faults


def visit(page, server, name="", **params):
    query = urllib.parse.urlencode(params, quote_via=urllib.parse.quote)
    page.goto("about:blank")
    url = getattr(server, "url", None) or f"http://127.0.0.1:{server.port}/"
    page.goto(f"{url}#/{name}?{query}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def pixels(page, cells):
    """The RGBA that WebGL drew at the middle of each (row, column)."""
    cells = [[int(row), int(column)] for row, column in cells]
    return np.array(page.locator("canvas.picture").evaluate(READ_PIXELS, cells))


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def fact(page, name):
    return page.locator(".facts div", has=page.get_by_text(name, exact=True)).locator("dd")
