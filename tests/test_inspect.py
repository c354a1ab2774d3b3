"""`weir inspect` on files that NumPy, safetensors and msprobe wrote."""

import json
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from tests.server import run_weir

ATB = Path(__file__).parents[2] / "shared/data/atb"
BASIC = ATB / "basic/atb_dump_data/data/0_1/0"
needs_dumps = pytest.mark.skipif(not ATB.is_dir(), reason="../shared/data/atb is absent")


def inspect(*arguments):
    result = run_weir("inspect", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def refusal(*arguments):
    result = run_weir("inspect", "--json", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def saved(folder, array):
    np.save(folder / "x.npy", array)
    return folder / "x.npy"


def exported(file, *arguments):
    inspect(file, "--export", file.with_name("exported.npy"), *arguments)
    return np.load(file.with_name("exported.npy"))


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def test_reports_figures_of_the_finite_values(tmp_path):
    array = np.array([[3, np.inf, 0], [np.nan, -4, -np.inf]], np.float32)
    assert inspect(saved(tmp_path, array)) == {
        "dtype": "float32",
        "shape": [2, 3],
        "min": -4,
        "max": 3,
        "mean": pytest.approx(-1 / 3),
        "norm": 5,
        "zeros": 1,
        "nan": 1,
        "pos_inf": 1,
        "neg_inf": 1,
        "first_nan": 3,
        "first_inf": 1,
    }


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_agrees_with_float64_on_a_large_array(tmp_path, scale):
    array = (noise(3_000_001) * scale).astype(np.float32)
    report = inspect(saved(tmp_path, array))
    wide = array.astype(np.float64)
    expected = [wide.min(), wide.max(), wide.mean(), np.linalg.norm(wide)]
    np.testing.assert_allclose([report[k] for k in ("min", "max", "mean", "norm")], expected, 1e-9)


def test_scalars_empty_arrays_and_the_largest_doubles(tmp_path):
    scalar = inspect(saved(tmp_path, np.float32(2)), "--top", 1)
    assert (scalar["shape"], scalar["top"]) == ([], [{"value": 2, "index": 0, "position": []}])
    empty = inspect(saved(tmp_path, np.zeros((2, 0))), "--top", 1, "--histogram", 2)
    assert (empty["mean"], empty["top"], empty["histogram"]) == (None, [], None)
    huge = inspect(saved(tmp_path, np.full(4, 1.5e308)))
    assert (huge["mean"], huge["norm"]) == (1.5e308, "Infinity")


def test_text_keeps_tiny_values(tmp_path):
    file = saved(tmp_path, np.array([[1e-8, -2e-30]]))
    lines = run_weir("inspect", file, "--top", 1, "--histogram", 2).stdout.splitlines()
    words = [line.split() for line in lines]
    assert lines[0] == "float64 [1, 2]"
    assert ["min", "-2e-30"] in words
    assert ["1e-08", "at", "[0,", "0]"] in words
    assert words[-1][:4] == ["5e-09", "to", "1e-08", "1"]


def test_histogram_is_numpys(tmp_path):
    array = noise(5000)
    histogram = inspect(saved(tmp_path, array), "--histogram", 7)["histogram"]
    counts, edges = np.histogram(array, 7)
    assert histogram == {"counts": list(counts), "edges": pytest.approx(edges)}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<i8", ">f2", ">f4", "<f8", ">c8", "<c16"])
def test_reads_and_exports_npy(tmp_path, dtype, order):
    values = np.abs(noise(2, 3, 4) * 9) + (1j * noise(4) if "c" in dtype else 0)
    array = values.astype(dtype, order=order)
    file = saved(tmp_path, array)
    assert inspect(file)["max"] == pytest.approx(float(np.abs(array).max()))
    np.testing.assert_array_equal(exported(file), array)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2"])
def test_reads_the_ml_dtypes_that_npy_identifies(tmp_path, name):
    report = inspect(saved(tmp_path, np.array([1.5, -2], getattr(ml_dtypes, name))))
    assert (report["dtype"], report["min"], report["max"]) == (name, -2, 1.5)


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        (ml_dtypes.float8_e4m3fn, "does not say what type"),
        ("V2", "does not say what type"),
        (object, "is pickled"),
        ("M8[s]", "is not a type of number or of string"),
        ("f4,i4", "records"),
    ],
)
def test_refuses_npy_of_other_types(tmp_path, dtype, cause):
    message = refusal(saved(tmp_path, np.zeros(2, dtype)))
    assert "x.npy" in message
    assert cause in message


def test_reads_npy_of_strings(tmp_path):
    report = inspect(saved(tmp_path, np.array([["weir", "堰"]])))
    assert (report["dtype"], report["shape"], report["min"]) == ("string", [1, 2], None)


def savez_zip64(file, **arrays):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 0)
        np.savez_compressed(file, **arrays)


def save_safetensors(file, **arrays):
    safetensors.numpy.save_file(arrays, file, metadata={"format": "np"})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, savez_zip64, save_safetensors])
def test_files_of_several_arrays(tmp_path, save):
    arrays = {"a/é": noise(300, 40), "b": np.array([1, 2], ml_dtypes.bfloat16), "c": np.zeros(0)}
    file = tmp_path / "arrays.npz"
    save(file, **arrays)
    assert [(each["name"], each["max"]) for each in inspect(file)] == [
        ("a/é", arrays["a/é"].max()),
        ("b", 2),
        ("c", None),
    ]
    assert inspect(file, "--name", "b")["dtype"] == "bfloat16"
    np.testing.assert_array_equal(exported(file, "--name", "a/é"), arrays["a/é"])
    assert "has no 'd'; it has 'a/é, b, c'" in refusal(file, "--name", "d")
    assert "choose with --name" in refusal(file, "--export", tmp_path / "x.npy")

    file.write_bytes(file.read_bytes()[:-1])
    assert "cut short" in refusal(file)


def in_blocks(array, axis, size):
    """Pads an axis, and splits it into blocks and the place within one."""
    padding = [(0, -array.shape[axis] % size if i == axis else 0) for i in range(array.ndim)]
    shape = (*array.shape[:axis], -1, size, *array.shape[axis + 1 :])
    return np.pad(array, padding, constant_values=99).reshape(shape)


def fractal_nz(array, c0):
    return in_blocks(in_blocks(array, 2, c0), 1, 16).transpose(0, 3, 1, 2, 4).reshape(2, -1, 32, c0)


def fractal_z(array, c0):
    blocks = in_blocks(in_blocks(array, 1, c0), 0, 16)
    return blocks.transpose(2, 4, 5, 0, 1, 3).reshape(-1, 2, 16, c0)


LAYOUTS = {
    "NC1HWC0": (3, (2, 35, 3, 4), lambda x, c0: np.moveaxis(in_blocks(x, 1, c0), 2, -1)),
    "NDC1HWC0": (
        32,
        (2, 35, 5, 3, 4),
        lambda x, c0: in_blocks(x, 1, c0).transpose(0, 3, 1, 4, 5, 2),
    ),
    "FRACTAL_NZ": (29, (2, 20, 35), fractal_nz),
    "FRACTAL_Z": (4, (20, 35, 3, 2), fractal_z),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "dtype_code", "c0"), [(np.float16, 1, 16), (np.int8, 2, 32)])
def test_converts_blocked_layouts(tmp_path, layout, dtype, dtype_code, c0):
    format_code, shape, block = LAYOUTS[layout]
    array = (noise(*shape) * 20).astype(dtype)
    stored = block(array, c0)
    logical, dims = (",".join(map(str, each.shape)) for each in (array, stored))
    file = tmp_path / "x.bin"
    header = f"format={format_code}\ndtype={dtype_code}\ndims={dims}\n$End=1\n"
    file.write_bytes(header.encode() + stored.tobytes())

    assert inspect(file)["format"] == layout.lower()
    np.testing.assert_array_equal(exported(file, "--shape", logical), array)
    converted = exported(saved(tmp_path, stored), "--shape", logical, "--format", layout)
    np.testing.assert_array_equal(converted, array)
    assert "is stored as" in refusal(file, "--shape", "9" + logical)


def test_refuses_unusable_paths(tmp_path):
    file = saved(tmp_path, noise(2))
    assert "gone.npy" in refusal(tmp_path / "gone.npy")
    assert "would overwrite" in refusal(file, "--export", file)
    assert "can't write" in refusal(file, "--export", tmp_path / "gone/x.npy")


@needs_dumps
@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("0_Ok", {"dtype": "float32", "shape": [2, 3], "mean": 3.5}),
        ("1_Nan", {"nan": 1, "first_nan": 1, "mean": 2}),
        ("2_AllNan", {"nan": 2, "min": None, "max": None, "mean": None, "norm": None}),
        ("3_NegInf", {"neg_inf": 1, "pos_inf": 0, "min": 1}),
        ("4_NegNan", {"nan": 1, "min": 1}),
        ("5_PosInf", {"pos_inf": 1, "neg_inf": 0, "max": 1}),
        ("6_Tiny", {"max": float(np.float32(1e-8)), "zeros": 0}),
        ("7_Cx", {"dtype": "complex64", "max": 5, "norm": pytest.approx(30**0.5)}),
        ("8_Bool", {"dtype": "bool", "zeros": 1, "mean": 0.5}),
        ("9_I8", {"dtype": "int8", "min": -3, "max": 7}),
        ("11_before", {"shape": [1], "max": 1}),
        ("15_HalfNegNan", {"dtype": "float16", "nan": 1, "max": 1}),
    ],
)
def test_reads_msprobes_dumps(operator, expected):
    [file] = (BASIC / operator).glob("*/*.bin")
    report = inspect(file)
    assert {key: report[key] for key in expected} == expected


@needs_dumps
def test_follows_msprobes_aliases():
    assert [inspect(file)["max"] for file in (ATB / "alias").rglob("*.bin")] == [1, 1, 1]


@needs_dumps
@pytest.mark.parametrize(
    ("operator", "cause"),
    [("10_Twice", "second record"), ("13_Unk", "dtype 99"), ("14_Mismatch", "100 bytes, got 8")],
)
def test_names_msprobes_broken_files(operator, cause):
    file = BASIC / operator / "after/outtensor0.bin"
    message = refusal(file)
    assert str(file) in message
    assert cause in message
