"""matmul_stream.cuh, in the block shapes that only a full GPU would choose."""

import numpy as np
import pytest

from kernelgauge import cuda
from kernelgauge.backends.cupy.matmul_moe import matmul_moe
from kernelgauge.backends.cupy.matmul_quant import matmul_quant
from kernelgauge.references import blocks, fp4
from kernelgauge.references.dequantize import decoded
from kernelgauge.suites._quantized import weights
from tests.cuda_emulator.runtime import Emulator

pytestmark = pytest.mark.usefixtures("emulator")


def on_device(values, offset=0):
    array = cuda.empty((offset + values.size,), "u8" if values.dtype == np.uint8 else "f16")
    array = array[offset:].reshape(values.shape)
    array[...] = values
    return array


@pytest.mark.parametrize(
    ("capability", "block_format", "vectors"),
    [(90, "q4_0", 1), (90, "q4_0", 8), (90, "mxfp4", 2), (90, "q8_0", 7), (75, "q8_0", 32)],
)
@pytest.mark.parametrize(("rows", "depth", "offset"), [(150, 2592, 0), (21, 17440, 3)])
def test_quantized_rows_sum_exactly(capability, block_format, vectors, rows, depth, offset):
    random = np.random.default_rng(rows)
    a = on_device(weights(random, (rows, depth), block_format, "exact"), offset)
    b = on_device(random.integers(-1, 2, (vectors, depth))).T
    out = cuda.empty((rows, vectors))
    with cuda.use_runtime(Emulator(capability, multiprocessors=2)):
        matmul_quant(a, b, format=block_format, out_dtype="f32", out=out)
    np.testing.assert_array_equal(out, decoded(a, block_format).value @ b.astype(np.float64))


@pytest.mark.parametrize("capability", [75, 90])
def test_experts_with_many_tokens_sum_exactly(capability):
    random = np.random.default_rng(0)
    a = on_device(random.integers(-3, 4, (2, 70, 1000)))
    b = on_device(random.integers(-3, 4, (50, 1, 1000)))
    ids = (random.random((50, 1)) < 0.8).astype(np.int32)
    out = cuda.empty((50, 1, 70))
    with cuda.use_runtime(Emulator(capability, multiprocessors=2)):
        matmul_moe(a, b, ids, out_dtype="f32", out=out)
    np.testing.assert_array_equal(out[:, 0], (a[ids[:, 0]].astype(np.float64) * b).sum(-1))


def test_every_mxfp4_weight_is_rounded_once_to_f16():
    scales, codes = (each.ravel() for each in np.mgrid[:256, :16].astype(np.uint8))
    a = np.zeros((len(codes), blocks.row_bytes(32, "mxfp4")), np.uint8)
    a[:, 0], a[:, 1] = scales, codes
    b, out = on_device(np.eye(3, 32)).T, cuda.empty((len(a), 3))
    matmul_quant(on_device(a), b, format="mxfp4", out_dtype="f32", out=out)
    with np.errstate(over="ignore"):
        expected = (fp4.E2M1[codes] * fp4.scale_values(scales, "mxfp4")).astype(np.float16)
    np.testing.assert_array_equal(out[:, 0], expected)
