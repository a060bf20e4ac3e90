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
    values = blocks.decode(data, format)
    # A scale times a level is exact in f32. Only adding a minimum rounds.
    result = given(values)
    if blocks.FORMATS[format].has_minimum:
        result = Approx(values, lambda precision: precision.step * np.abs(values))
    return rounded(result if global_scale is None else result / global_scale, out_dtype)
