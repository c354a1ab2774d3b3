"""The console's main paths in Firefox. Playwright can't drive a stock one, so Marionette does."""

import gc
import shutil
import subprocess

import pytest
from marionette_driver import By
from marionette_driver.marionette import Marionette

from tests import lowered
from tests.browser import PATIENCE_MS, READ_PIXELS, Viewer
from tests.test_console import save_log
from tests.test_console_tensors import MAGENTA
from tests.valkey_nodes import free_ports

FIREFOX = shutil.which("firefox-esr")
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not (FIREFOX and shutil.which("Xvfb")), reason="needs firefox-esr and Xvfb"),
]


@pytest.fixture(scope="module")
def display():
    """Firefox has no WebGL without one."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
            yield
        server.terminate()


@pytest.fixture(scope="module")
def firefox(display, tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    browser = Marionette(
        bin=FIREFOX,
        port=free_ports(1)[0],
        gecko_log=str(folder / "log"),
        prefs={"webgl.force-enabled": True},
    )
    try:
        browser.start_session()
        browser.timeout.implicit = PATIENCE_MS / 1000
        yield browser
    finally:
        browser.cleanup()
        browser.instance = None  # Its profiles must go before the interpreter does.
        gc.collect()


def find(firefox, tag, text):
    return firefox.find_element(By.XPATH, f"//{tag}[contains(., '{text}')]")


def test_from_a_nan_in_a_reply_to_its_element(firefox, serve, tmp_path):
    server = serve(save_log(tmp_path), "--data-dir", tmp_path / "data")
    firefox.navigate(f"http://127.0.0.1:{server.port}/#/request?model=log")
    find(firefox, "button", "Values").click()
    firefox.find_element(By.TAG_NAME, "textarea").send_keys("1 2 -7 4")
    for tag, text in ("button", "Send"), ("button", "Find where it began"), ("a", "the element"):
        find(firefox, tag, text).click()
    assert find(firefox, "output", "NaN").text == "[0, 2] = NaN"
    canvas = firefox.find_element(By.CSS_SELECTOR, "canvas.picture")
    read = f"return ({READ_PIXELS})(arguments[0], [[0, 2]])"
    assert firefox.execute_script(read, [canvas], sandbox=None) == [MAGENTA]


def test_from_the_largest_loss_to_its_channel(firefox, tmp_path):
    model = lowered.perceptron(tmp_path, scale=300)
    copy = lowered.dynamic(model, tmp_path / "copy.onnx", reduce_range=True)
    lowered.compare_models(model, copy, lowered.ROWS, "--out", tmp_path)
    with Viewer(tmp_path / "a", tmp_path / "b") as viewer:
        firefox.navigate(f"http://127.0.0.1:{viewer.port}/")
        firefox.find_element(By.CSS_SELECTOR, ".depth-chart .worst text").click()
        find(firefox, "p", "first")
        find(firefox, "a", "Go to channel").click()
        assert f", {lowered.CHANNEL}] = " in find(firefox, "output", "=").text
