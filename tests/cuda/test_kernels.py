"""The paths that the `cupy` backend chooses by size, on an emulated GPU that small inputs fill."""

from unittest import mock

import numpy as np
import pytest
from scipy import special

from kernelgauge import cuda
from kernelgauge.backends.cupy.matmul import matmul
from kernelgauge.backends.cupy.softmax import softmax
from tests.cuda_emulator.runtime import Emulator

pytestmark = pytest.mark.usefixtures("emulator")


@pytest.fixture
def launched():
    """Gives the names of the kernels launched so far, as one string."""
    real = cuda.Module.launch
    with mock.patch.object(cuda.Module, "launch", autospec=True, side_effect=real) as spy:
        yield lambda: " ".join(call.args[1] for call in spy.call_args_list)


def integers(shape, dtype, transposed=False):
    array = cuda.empty(shape[::-1], dtype).T if transposed else cuda.empty(shape, dtype)
    array[...] = np.random.default_rng(shape).integers(-3, 4, shape)
    return array


@pytest.mark.parametrize(
    ("capability", "dtype", "sizes", "transposed", "path"),
    [
        (90, "f16", (37, 5000, 3), "b", "matvec_mma<kg::f16, true>"),
        (90, "bf16", (5, 1096, 37), "b", "matvec_mma<kg::bf16, true>"),
        (90, "f16", (9, 70000, 2), "", "matvec_mma<kg::f16, false> add_splits"),
        (90, "f16", (70, 1501, 1), "a", "Tiling<64, 16"),
        (90, "f16", (72, 328, 40), "a", "Tiling<64, 64"),
        (80, "bf16", (136, 200, 136), "", "kg::Tiling<128, 128"),
        (90, "f16", (264, 392, 264), "", "WarpgroupTiling<128, 256"),
        (90, "bf16", (136, 456, 72), "ab", "WarpgroupTiling<128, 128"),
        (75, "bf16", (9, 777, 3), "", "matvec_along_k"),
        (90, "f32", (200, 777, 3), "a", "matvec_along_rows"),
        (90, "f32", (70, 600, 33), "a", "matmul_fma<kg::f32, 1>"),
        (90, "f32", (200, 50, 133), "b", "matmul_fma<kg::f32, 2>"),
    ],
)
def test_each_matmul_path_sums_integers_exactly(
    launched, capability, dtype, sizes, transposed, path
):
    a, b = (
        integers(sizes[:2], dtype, "a" in transposed),
        integers(sizes[1:], dtype, "b" in transposed),
    )
    out = cuda.empty(sizes[::2])
    with cuda.use_runtime(Emulator(capability, multiprocessors=4)):
        matmul(a, b, out_dtype="f32", out=out)
    assert path in launched()
    np.testing.assert_array_equal(out, a.astype(np.float64) @ b.astype(np.float64))


def test_grouped_vectors_become_columns_of_one_product(launched):
    a, b = integers((2, 2, 9, 40), "f32"), integers((2, 6, 40, 1), "f32")
    out = cuda.empty((2, 6, 9, 1))
    matmul(a, b, grouped=True, out=out)
    assert launched() == "matvec_along_k<kg::f32, 4>"
    np.testing.assert_array_equal(out, a.repeat(3, axis=1) @ b)


@pytest.mark.parametrize(
    ("multiprocessors", "shape", "path"),
    [
        (4, (700, 100), "32, false, kWholeRow"),
        (8, (2, 20000), "kFinish"),
        (8, (2, 1_100_000), "merge"),
        (4, (2, 100_000), "softmax_ring"),
    ],
)
def test_each_softmax_path(launched, multiprocessors, shape, path):
    x, out = integers(shape, "f32"), cuda.empty(shape)
    x[0, : shape[1] // 2] = x[1] = -np.inf
    with cuda.use_runtime(Emulator(multiprocessors=multiprocessors)):
        softmax(x, scale=0.5, out=out)
    assert path in launched()
    assert not out[1].any()
    expected = special.softmax(0.5 * np.delete(x, 1, 0).astype(np.float64), axis=-1)
    np.testing.assert_allclose(np.delete(out, 1, 0), expected, rtol=1e-5)
