"""Every code of every narrow type, read by `weir inspect`, against ml_dtypes and en_dtypes."""

import json

import en_dtypes
import ml_dtypes
import numpy as np
import pytest

from tests.server import run_weir

# The dtype code in a .bin, the width in bits, and the oracle.
FORMATS = {
    "float16": (1, 16, np.float16),
    "bfloat16": (27, 16, ml_dtypes.bfloat16),
    "int8": (2, 8, np.int8),
    "uint8": (4, 8, np.uint8),
    "int4": (29, 4, ml_dtypes.int4),
    "uint4": (200, 4, ml_dtypes.uint4),
    "uint1": (30, 1, np.uint8),
    "hifloat8": (34, 8, en_dtypes.hifloat8),
    "float8_e5m2": (35, 8, ml_dtypes.float8_e5m2),
    "float8_e4m3fn": (36, 8, ml_dtypes.float8_e4m3fn),
    "float8_e8m0": (37, 8, ml_dtypes.float8_e8m0fnu),
    "float8_e4m3fnuz": (201, 8, ml_dtypes.float8_e4m3fnuz),
    "float8_e5m2fnuz": (202, 8, ml_dtypes.float8_e5m2fnuz),
    "float6_e3m2": (38, 6, ml_dtypes.float6_e3m2fn),
    "float6_e2m3": (39, 6, ml_dtypes.float6_e2m3fn),
    "float4_e2m1": (40, 4, ml_dtypes.float4_e2m1fn),
    "float4_e1m2": (41, 4, en_dtypes.float4_e1m2),
}


def write_every_code(path, name):
    """Returns the values, from an oracle that stores one code a byte or a pair of bytes."""
    dtype, bits, oracle = FORMATS[name]
    codes = np.arange(2**bits, dtype=np.uint16 if bits > 8 else np.uint8)
    stream = (codes[:, None] >> np.arange(bits)) & 1
    header = f"dtype={dtype}\ndims={codes.size}\n$End=1\n"
    path.write_bytes(header.encode() + np.packbits(stream, bitorder="little").tobytes())
    with np.errstate(invalid="ignore"):
        return codes.view(oracle).astype(np.float32).astype(np.float64)


def inspect(*arguments):
    result = run_weir("inspect", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", FORMATS)
def test_every_code_has_its_value(tmp_path, name):
    values = write_every_code(tmp_path / "codes.bin", name)
    report = inspect(tmp_path / "codes.bin", "--top", values.size, "--export", tmp_path / "x.npy")
    assert report["dtype"] == name

    exported = np.load(tmp_path / "x.npy")
    np.testing.assert_array_equal(exported, values)
    np.testing.assert_array_equal(
        np.signbit(exported[values == 0]), np.signbit(values[values == 0])
    )

    # float16 is exported as it is, so only this shows how Weir reads it.
    finite = {int(i): values[i] for i in np.flatnonzero(np.isfinite(values))}
    assert {entry["index"]: entry["value"] for entry in report["top"]} == finite


@pytest.mark.parametrize("name", FORMATS)
def test_statistics_of_every_code(tmp_path, name):
    values = write_every_code(tmp_path / "codes.bin", name)
    report = inspect(tmp_path / "codes.bin")
    finite = values[np.isfinite(values)]
    assert report["nan"] == np.isnan(values).sum()
    assert report["pos_inf"] == np.isposinf(values).sum()
    assert report["neg_inf"] == np.isneginf(values).sum()
    assert report["zeros"] == (values == 0).sum()
    assert (report["min"], report["max"]) == (finite.min(), finite.max())
    assert report["norm"] == pytest.approx(np.linalg.norm(finite), rel=1e-12)
    assert report["mean"] == pytest.approx(finite.mean(), abs=1e-14 * np.abs(finite).mean())
