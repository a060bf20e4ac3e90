"""matmul_wide.cu, on an emulated GPU so small that each block takes several tiles."""

from unittest import mock

import numpy as np
import pytest

from kernelgauge import cuda
from kernelgauge.backends.cupy import matmul_wide
from kernelgauge.backends.cupy.matmul import matmul
from kernelgauge.backends.cupy.matmul_fp8 import matmul_fp8
from kernelgauge.references.matmul_fp8 import spread
from tests.cuda_emulator.runtime import Emulator


@pytest.fixture(autouse=True)
def takes_the_wide_kernel(emulator):
    with (
        cuda.use_runtime(Emulator(multiprocessors=2)),
        mock.patch.object(matmul_wide, "multiply", wraps=matmul_wide.multiply) as spy,
    ):
        yield
    spy.assert_called()


def aligned_integers(shape, dtype):
    array = cuda.empty((*shape[:-1], shape[-1] + -shape[-1] % 16), dtype)[..., : shape[-1]]
    array[...] = np.random.default_rng(shape).integers(-2, 3, shape)
    return array


@pytest.mark.parametrize(
    ("dtype", "batch", "rows", "columns", "depth", "out_dtype"),
    [
        ("f16", 1, 264, 392, 323, "f32"),
        ("f16", 5, 130, 131, 7, "f16"),
        ("bf16", 1, 384, 256, 128, "bf16"),
    ],
)
def test_16_bit_integers_sum_exactly(dtype, batch, rows, columns, depth, out_dtype):
    a = aligned_integers((batch, rows, depth), dtype)
    b = aligned_integers((batch, columns, depth), dtype).swapaxes(1, 2)
    out = cuda.empty((batch, rows, columns), out_dtype)
    for _ in range(2):  # the emulator reverses its order of warps
        out[...] = 0
        matmul(a, b, out_dtype=out_dtype, out=out)
        np.testing.assert_array_equal(out, a.astype(np.float64) @ b.astype(np.float64))


@pytest.mark.parametrize(
    ("depth", "a_scales", "b_scales"),
    [
        (40, (1, 1), (1, 1)),
        (300, (136, 1), (1, 392)),
        (700, (136, 6), (6, 4)),
        (256, (2, 1), (2, 1)),
    ],
)
def test_scaled_fp8_integers_sum_exactly(depth, a_scales, b_scales):
    a, b = aligned_integers((136, depth), "e4m3"), aligned_integers((392, depth), "e5m2").T
    a_scale, b_scale = (np.exp2(aligned_integers(shape, "f32")) for shape in (a_scales, b_scales))
    left, right = (
        each.astype(np.float64) * spread(scale, each.shape)
        for each, scale in ((a, a_scale), (b, b_scale))
    )
    out = cuda.empty((136, 392))
    for _ in range(2):
        out[...] = 0
        matmul_fp8(a, b, a_scale, b_scale, out_dtype="f32", out=out)
        np.testing.assert_array_equal(out, left @ right)
