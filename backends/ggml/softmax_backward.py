"""SOFT_MAX_BACK."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("softmax_backward", dtypes=["f32"])
def softmax_backward(dy: kg.Array, y: kg.Array, *, scale: float, out: kg.Array) -> None:
    with Graph() as graph:
        gradient, weights = graph.tensor(dy), graph.tensor(y)
        tensors.require_contiguous(dy=gradient, y=weights)
        graph.compute(graph.apply("soft_max_ext_back", gradient, weights, float(scale), 0.0), out)
