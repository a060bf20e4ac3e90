"""MUL_MAT with weights in blocks. It first quantizes the activations to q8_0 or q8_1."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.matmul import multiply

PRECISION = kg.Precision(operands="q8")


@backend.kernel("matmul_quant", dtypes=[*tensors.BLOCK_TYPES, *tensors.FLOATS], precision=PRECISION)
def matmul_quant(
    a: kg.Array, b: kg.Array, *, format: str, grouped: bool, out_dtype: str | None, out: kg.Array
) -> None:
    multiply(a, b, out, format)
