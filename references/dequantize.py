"""Block formats to floats."""

import numpy as np

from kernelgauge.references import blocks
from kernelgauge.references.approx import Approx, given
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array


def dequantize(
    data: Array, *, format: str, global_scale: float | None = None, out_dtype: str = "f32"
) -> Expected:
    """The values of u8 `data [..., blocks * bytes]`, whose last stride is 1, in `out_dtype`.

    `format` is q4_0, q4_1, q5_0, q5_1, q8_0, iq4_nl, mxfp4 or nvfp4, each laid out as in a GGUF
    file. With nvfp4, the values are divided by `global_scale`.
    """
    values = decoded(data, format)
    # A scale times a level is exact in f32. Only adding a minimum rounds.
    result = values
    if blocks.FORMATS[format].has_minimum:
        result = values.widened(lambda precision: precision.step * np.abs(values.value))
    return rounded(result if global_scale is None else result / global_scale, out_dtype)


def decoded(data: Array, block_format: str) -> Approx:
    """Blocks as an input of a formula."""
    values = blocks.decode(data, block_format)
    if block_format != "mxfp4":
        return Approx(values)
    # The smallest scale is an f32 subnormal, so a kernel that flushes those loses its whole block.
    smallest = data[..., :: blocks.BLOCK_BYTES[block_format]] == 0
    if not smallest.any():
        return given(values)
    lost = np.abs(values) * np.repeat(smallest, blocks.BLOCK, -1)
    return Approx(values, lambda precision: lost * precision.flush_to_zero)
