"""The shared headers on the emulator, whose bf16 and fp8 conversions are those of sm_75."""

from pathlib import Path

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.references.formats import FLOATS

MODULE = cuda.Module(Path(__file__).with_name("headers.cu"))
pytestmark = pytest.mark.usefixtures("emulator")


def converted(values, dtype):
    out = cuda.empty(values.shape, dtype)
    MODULE.launch(cuda.instance("convert", values.dtype, dtype), 1, 32, values, out)
    return out


def assert_same_values(got, expected):
    with np.errstate(invalid="ignore"):
        got, expected = got.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(got, expected)
    assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize("name", ["f16", "bf16", "e4m3", "e5m2"])
def test_every_code_widens_exactly_and_every_tie_rounds_to_even(name):
    dtype = kg.DTYPES[name]
    codes = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    widened = converted(codes, "f32")
    assert_same_values(widened, codes)

    steps = np.unique(widened[np.isfinite(widened)]).astype(np.float64)
    ties = ((steps[1:] + steps[:-1]) / 2).astype(np.float32)
    beside = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
    values = np.concatenate([widened, ties, *beside, np.float32([3.4e38, np.inf, -np.inf])])
    limit = FLOATS[name].largest if dtype.itemsize == 1 else np.inf
    with np.errstate(over="ignore", invalid="ignore"):
        assert_same_values(converted(values, name), np.clip(values, -limit, limit).astype(dtype))


@pytest.mark.parametrize("view", [slice(1, 30), slice(0, 30, 2), slice(0, 7)])
def test_vector_access_falls_back_when_misaligned_strided_or_ragged(view):
    values = cuda.empty(32, "f16")
    values[view] = np.arange(32)[view]
    assert converted(values[view], "f32").tolist() == list(range(32))[view]


@pytest.mark.parametrize("threads", [32, 64, 96, 160, 1024])
def test_reductions_reach_every_thread(threads):
    x = np.random.default_rng(threads).integers(-999, -1, threads).astype(np.float32)
    out = cuda.empty((threads, 3))
    MODULE.launch("reduce", 1, threads, x, out)
    assert (out[:, :2] == [x.sum(), x.max()]).all()
    assert (out[:, 2] == x.reshape(-1, 8).sum(1).repeat(8)).all()


@pytest.mark.parametrize("shape", ["Tiling<64, 128, 2, 2, 3>", "WarpgroupTiling<64, 128, 3>"])
def test_fp8_tiles_multiply(shape):
    random = np.random.default_rng(0)
    a = random.integers(-4, 5, (64, 656)).astype(kg.DTYPES["e4m3"])
    b = random.integers(-4, 5, (128, 656)).astype(kg.DTYPES["e5m2"])
    out = cuda.empty((64, 128))
    name = cuda.instance("tile_product", a.dtype, b.dtype, shape)
    MODULE.launch(name, 1, 128, a, b, out, shared=3 * 192 * 128)
    np.testing.assert_array_equal(out, a.astype(np.float64) @ b.astype(np.float64).T)
