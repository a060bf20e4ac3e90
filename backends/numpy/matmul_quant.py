"""Decodes the weights to f32, and multiplies."""

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, blocks
from kernelgauge.backends.numpy.matmul import matmul


@backend.kernel("matmul_quant", dtypes=["f32", "f16", "bf16", *blocks.FORMATS])
def matmul_quant(
    a: kg.Array, b: kg.Array, *, format: str, grouped: bool, out_dtype: str | None, out: kg.Array
) -> None:
    matmul(blocks.decode(a, format), b, grouped=grouped, out_dtype=out_dtype, out=out)
