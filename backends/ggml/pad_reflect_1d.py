"""PAD_REFLECT_1D."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("pad_reflect_1d", dtypes=["f32"])
def pad_reflect_1d(x: kg.Array, *, left: int, right: int, out: kg.Array) -> None:
    with Graph() as graph:
        rows = graph.tensor(x)
        tensors.require_contiguous(x=rows)
        graph.compute(graph.apply("pad_reflect_1d", rows, left, right), out)
