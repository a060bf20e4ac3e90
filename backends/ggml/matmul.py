"""MUL_MAT, whose two operands both have K innermost. Its result is the transpose of ours."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph
from kernelgauge.backends.ggml.library import library


def multiply(a: kg.Array, b: kg.Array, out: kg.Array, block_format: str | None = None) -> None:
    """ggml repeats a's batch entries in groups, and b's only through a stride of 0."""
    with Graph() as graph:
        weights = graph.tensor(a, block_format)
        columns = graph.tensor(np.broadcast_to(b, (*out.shape[:-2], *b.shape[-2:])).mT)
        tensors.require_dense_rows(a=weights, **{"b's transpose": columns})
        tensors.require(not library().ggml_is_transposed(weights), "asserts a is not transposed")
        product = graph.apply("mul_mat", weights, columns)
        library().ggml_mul_mat_set_prec(product, tensors.PRECISION_F32)
        graph.compute(product, out.mT)


@backend.kernel("matmul", dtypes=tensors.FLOATS)
def matmul(
    a: kg.Array, b: kg.Array, *, grouped: bool, out_dtype: str | None, out: kg.Array
) -> None:
    multiply(a, b, out)
