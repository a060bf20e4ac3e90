"""MUL_MAT_ID. It first converts the activations to the weights' dtype, or to q8 for blocks."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph
from kernelgauge.backends.ggml.library import library


def _precision(a: kg.Array, format: str | None) -> kg.Precision:
    return kg.Precision(operands="q8" if format else kg.dtype_name(a.dtype))


@backend.kernel("matmul_moe", dtypes=[*tensors.BLOCK_TYPES, *tensors.FLOATS], precision=_precision)
def matmul_moe(
    a: kg.Array,
    b: kg.Array,
    ids: kg.Array,
    *,
    format: str | None,
    out_dtype: str | None,
    out: kg.Array,
) -> None:
    tensors.require(b.dtype == a.dtype or b.itemsize == 4, "asserts that b is f32 or of a's type")
    with Graph() as graph:
        experts, tokens = graph.tensor(a, format), graph.tensor(b)
        tensors.require_dense_rows(a=experts, b=tokens)
        tensors.require(not library().ggml_is_transposed(experts), "asserts a is not transposed")
        graph.compute(graph.apply("mul_mat_id", experts, tokens, graph.tensor(ids)), out)
