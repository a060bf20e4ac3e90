"""The ops of one operand, which have the same names in ggml."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("unary", dtypes=tensors.FLOATS)
def unary(x: kg.Array, *, function: str, out: kg.Array) -> None:
    tensors.require((function, kg.dtype_name(x.dtype)) != ("silu", "bf16"), "has no SILU for bf16")
    with Graph() as graph:
        values = graph.tensor(x)
        tensors.require_dense_rows(x=values)
        graph.compute(graph.apply(function, values), out)
