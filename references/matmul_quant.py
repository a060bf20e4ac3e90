"""Matrix multiplication with weights in a block format."""

import numpy as np

from kernelgauge.references import blocks
from kernelgauge.references.approx import Approx
from kernelgauge.references.dequantize import decoded
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.sums import product


def matmul_quant(
    a: Array, b: Array, *, format: str, grouped: bool = False, out_dtype: str | None = None
) -> Expected:
    """`dequantize(a) @ b`: weights `[...,M,K]` in blocks along K, and activations `[...,K,N]`.

    a is u8 `[...,M,blocks * bytes]` with a last stride of 1, in any `format` of `dequantize`.
    Batch axes and `grouped` are as in `matmul`. The result has b's dtype, or `out_dtype`.
    """
    if grouped:
        a = np.repeat(a, b.shape[-3] // a.shape[-3], axis=-3)
    return rounded(block_product(a, b, format), out_dtype or dtype_name(b.dtype))


def block_product(a: Array, b: Array, block_format: str) -> Approx:
    layout = blocks.FORMATS[block_format]
    narrow = dtype_name(b.dtype) != "f32"
    result = product(decoded(a, block_format), b, tensor_cores=narrow)
    if not (layout.has_minimum or layout.offset):
        return result
    # A kernel may multiply by the unsigned codes, and take away `offset @ b` afterwards. Each of
    # those two products then has the offset's rounding errors, which do not cancel.
    fields = blocks.unpack(a, block_format)
    offsets = np.repeat(fields.scale * layout.offset - fields.minimum, layout.run, -1)
    correction = product(blocks.rows_of(offsets), b, tensor_cores=narrow)
    return result.widened(lambda precision: 2 * correction.error(precision))
