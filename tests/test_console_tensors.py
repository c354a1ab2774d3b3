"""What the console's shaders draw, read back and held against NumPy."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser import Viewer, button, fact, pixels, visit
from tests.server import wait_until

pytestmark = pytest.mark.heavy

SHAPES = [(), (1,), (37,), (1, 1), (7, 5), (2, 3), (3, 5, 7), (2, 5, 3, 7), (2, 3, 1, 5, 3)]
OPERANDS = [(3,), (3, 4), (2, 3, 4, 5), (4, 1), (2, 1, 1, 5)]
MAGENTA, YELLOW, VIOLET = [255, 0, 200, 255], [255, 214, 0, 255], [124, 58, 237, 255]


def levels(*shape):
    """Values from 0 to 255, which the grey scale draws as themselves."""
    array = np.array(np.random.default_rng(len(shape)).integers(1, 255, shape), np.float32)

    if array.size > 1:
        array.flat[[0, -1]] = 0, 255
    return array


ARRAYS = {
    **{str(shape): levels(*shape) for shape in [*SHAPES, *OPERANDS, (3, 50_001), (17_001, 3)]},
    "odd": np.array([[np.nan, np.inf, -np.inf, -3.4028235e38, 0.1]], np.float32),
    "huge": np.array([[0, 1e300, 2e300]]),
    "keys": np.array([[2**63 - 1, 2**53 + 1]]),
    "half": levels(3, 5).astype(np.float16),
    "empty": np.zeros((2, 0)),
}


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    file = tmp_path_factory.mktemp("tensors") / "all.npz"
    np.savez(file, **ARRAYS)
    with Viewer(file) as viewer:
        operators = viewer.get("/weir/dumps/operators?dump=0").json["operators"]
        ids = {operator["name"]: operator["id"] for operator in operators}

        def show(page, name, minus=None, **params):
            if minus is not None:
                params |= {"b_dump": 0, "b_operator": ids[str(minus)], "b_tensor": "output0"}
            which = {"dump": 0, "operator": ids[str(name)], "tensor": "output0"}
            visit(page, viewer, "tensor", **which, colours="grey", **params)

        yield show


def assert_drawn(page, expected, cells=None):
    """NaN in `expected` stands for a cell that must be empty, as those around it must."""
    cells = cells or list(np.ndindex(expected.shape))
    wanted = np.array([expected[cell] for cell in cells])
    drawn = pixels(page, cells)
    np.testing.assert_array_equal(drawn[:, 3], np.where(np.isnan(wanted), 0, 255))
    np.testing.assert_allclose(drawn[:, 0], np.nan_to_num(wanted), atol=0.51)
    assert not pixels(page, [(0, expected.shape[1]), (expected.shape[0], 0)]).any()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_element_is_drawn_in_its_place(page, show, shape):
    array = ARRAYS[str(shape)]
    show(page, shape, layout="matrix", split=len(shape) // 2)
    if array.size == 1:
        assert_drawn(page, np.full((1, 1), 255))
    elif array.ndim == 1:
        assert_drawn(page, np.r_[array, np.full(3, np.nan)].reshape(5, 8))
    else:
        assert_drawn(page, array.reshape(np.prod(shape[: len(shape) // 2]), -1))


def test_a_slice_along_any_two_axes(page, show):
    array = ARRAYS["(2, 3, 1, 5, 3)"]
    show(page, array.shape, rows=3, columns=1)
    assert_drawn(page, array[0, :, 0, :, 0].T)
    page.get_by_label("Index on axis 4").fill("2")
    expect(page.get_by_label("Element")).to_contain_text(f"= {array[0, 0, 0, 0, 2]:.0f}")
    page.reload()
    assert_drawn(page, array[0, :, 0, :, 2].T)


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_channels_lie_in_a_grid(page, show, layout):
    array = ARRAYS["(2, 5, 3, 7)"]
    show(page, array.shape, layout=layout, at=array.size // 2)
    channels = array[1] if layout == "nchw" else array[1].transpose(2, 0, 1)
    count, height, width = channels.shape
    expected = np.full((-(-count // 3) * (height + 1), 3 * (width + 1)), np.nan)
    for i, channel in enumerate(channels):
        expected[i // 3 * (height + 1) :, i % 3 * (width + 1) :][:height, :width] = channel
    assert_drawn(page, expected[:-1, :-1])


@pytest.mark.parametrize("shape", [(3, 50_001), (17_001, 3)], ids=str)
def test_a_tensor_past_the_largest_texture_is_tiled(page, show, shape):
    array, wide = ARRAYS[str(shape)], shape[1] > shape[0]
    largest = page.evaluate("new OffscreenCanvas(1, 1).getContext('webgl2').getParameter(0x0D33)")
    seam = 4 * largest if wide else largest
    assert seam < max(shape)
    for middle in (seam, max(shape) - 5):
        cells = [(i, j) for i in range(3) for j in range(middle - 5, middle + 5)]
        show(page, shape, camera=f"{middle},1.5,30" if wide else f"1.5,{middle},30")
        assert_drawn(page, array, cells if wide else [cell[::-1] for cell in cells])


def test_what_is_not_finite_has_its_own_colours_and_values_are_exact(page, show):
    show(page, "odd")
    drawn = pixels(page, [(0, i) for i in range(4)]).tolist()
    assert drawn == [MAGENTA, YELLOW, VIOLET, [0, 0, 0, 255]]
    for text in ["NaN", "Infinity", "-Infinity", "-3.4028235e+38", "0.1"]:
        page.get_by_role("application").press("ArrowRight")
        expect(page.get_by_label("Element")).to_contain_text(f"= {text}")
    show(page, "huge")
    assert_drawn(page, np.array([[0, 127.5, 255]]))
    show(page, "half")
    assert_drawn(page, ARRAYS["half"].astype(float))
    show(page, "keys")
    box = page.locator("canvas.picture").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2 + 20, box["y"] + box["height"] / 2)
    expect(page.get_by_label("Element")).to_have_text(f"[0, 1] = {2**53 + 1}")
    show(page, "empty")
    expect(page.get_by_text("has no elements")).to_be_visible()


@pytest.mark.parametrize(
    ("a", "b", "axis"),
    [
        ((2, 3), (3,), -1),
        ((), (2, 3), -1),
        ((), (), -1),
        ((37,), (1,), -1),
        ((4, 1), (2, 1, 1, 5), -1),
        ((2, 3, 4, 5), (3, 4), 1),
        ((3, 4), (2, 3, 4, 5), 1),
    ],
    ids=str,
)
def test_a_difference_broadcasts_as_numpy_does(page, show, a, b, axis):
    x, y = (ARRAYS[str(shape)] for shape in (a, b))
    if axis == 1:
        x, y = (each[None, :, :, None] if each.ndim == 2 else each for each in (x, y))
    expected = x - y
    show(page, a, minus=b, axis=axis, layout="matrix", split=1)
    with page.expect_download() as download:
        button(page, "Download .npy").click()
    np.testing.assert_array_equal(
        np.load(download.value.path()), expected.astype(float), strict=True
    )
    if expected.ndim > 1:
        grey = (expected - expected.min()) / np.ptp(expected) * 255
        assert_drawn(page, grey.reshape(len(grey), -1))


@pytest.mark.parametrize(("axis", "cause"), [(-1, "do not broadcast"), (3, "must be 0 to 2")])
def test_shapes_that_do_not_broadcast_are_explained(page, show, axis, cause):
    show(page, (2, 3, 4, 5), minus=(3, 4), axis=axis)
    expect(page.get_by_role("alert")).to_contain_text(cause)


def test_sixteen_million_elements_are_fetched_by_slice(page, tmp_path):
    array = levels(4096, 4096)
    array[3001, 2003] = np.nan
    np.save(tmp_path / "large.npy", array)
    sizes = []
    page.on("response", lambda response: sizes.append(int(response.headers["content-length"])))
    with Viewer(tmp_path / "large.npy") as viewer:
        visit(page, viewer)
        expect(page.get_by_text("Zoom in for all")).to_be_visible()
        expect(fact(page, "Argmax")).to_have_text("[4095, 4095]")
        page.get_by_label("Colours").select_option("grey")
        button(page, "Go to the first NaN").click()
        expect(page.get_by_label("Element")).to_have_text("[3001, 2003] = NaN")
        wait_until(lambda: pixels(page, [(3001, 2003)]).tolist() == [MAGENTA])
        assert_drawn(page, array, [(3000, column) for column in range(2000, 2007)])
    assert sum(sizes) < array.nbytes / 8


def test_a_lost_context_is_reported_and_the_picture_returns(page, show):
    show(page, (7, 5))
    lose = """canvas => {
        window.gpu = canvas.getContext("webgl2").getExtension("WEBGL_lose_context");
        gpu.loseContext();
    }"""
    for recover in (
        lambda: page.evaluate("gpu.restoreContext()"),
        button(page, "Draw it again").click,
    ):
        page.locator("canvas.picture").evaluate(lose)
        expect(page.get_by_role("alert")).to_contain_text("WebGL context")
        recover()
        expect(page.get_by_role("alert")).to_have_count(0)
        assert_drawn(page, ARRAYS["(7, 5)"])


def test_a_shader_that_fails_is_noticed(page, show):
    page.add_init_script("""const real = WebGL2RenderingContext.prototype.shaderSource;
        WebGL2RenderingContext.prototype.shaderSource = function (shader, text) {
            real.call(this, shader, text + "nonsense");
        };""")
    show(page, (7, 5))
    expect(page.get_by_role("alert")).to_contain_text("shaders did not load")
