"""Decoding blocks by table look-up."""

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, blocks


@backend.kernel("dequantize", dtypes=blocks.FORMATS)
def dequantize(
    data: kg.Array, *, format: str, global_scale: float | None, out_dtype: str, out: kg.Array
) -> None:
    values = blocks.decode(data, format)
    out[...] = values if global_scale is None else values / global_scale
