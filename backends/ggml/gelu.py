"""GELU_ERF, and GELU, which looks up an f16 result by its argument rounded to f16."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph

THROUGH_F16 = kg.Precision(intermediate="f16")


def _precision(approximate: bool) -> kg.Precision:
    return THROUGH_F16 if approximate else kg.Precision()


@backend.kernel("gelu", dtypes=["f32", "f16"], precision=_precision)
def gelu(x: kg.Array, *, approximate: bool, out: kg.Array) -> None:
    with Graph() as graph:
        values = graph.tensor(x)
        tensors.require_dense_rows(x=values)
        graph.compute(graph.apply("gelu" if approximate else "gelu_erf", values), out)
