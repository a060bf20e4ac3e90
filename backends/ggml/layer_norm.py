"""NORM, then MUL and ADD."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("layer_norm", dtypes=["f32"])
def layer_norm(x: kg.Array, weight: kg.Array, bias: kg.Array, *, eps: float, out: kg.Array) -> None:
    with Graph() as graph:
        rows = graph.tensor(x)
        tensors.require_dense_rows(x=rows)
        scaled = graph.apply("mul", graph.apply("norm", rows, float(eps)), graph.tensor(weight))
        graph.compute(graph.apply("add", scaled, graph.tensor(bias)), out)
