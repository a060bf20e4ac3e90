"""RMS_NORM, then MUL."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("rms_norm", dtypes=["f32"])
def rms_norm(x: kg.Array, weight: kg.Array, *, eps: float, out: kg.Array) -> None:
    with Graph() as graph:
        rows = graph.tensor(x)
        tensors.require_dense_rows(x=rows)
        normalized = graph.apply("rms_norm", rows, float(eps))
        graph.compute(graph.apply("mul", normalized, graph.tensor(weight)), out)
