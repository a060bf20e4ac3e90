"""SUM_ROWS."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("rowsum", dtypes=["f32"])
def rowsum(x: kg.Array, *, out: kg.Array) -> None:
    with Graph() as graph:
        rows = graph.tensor(x)
        tensors.require_dense_rows(x=rows)
        graph.compute(graph.apply("sum_rows", rows), out[..., None])
