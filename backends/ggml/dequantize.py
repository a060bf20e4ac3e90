"""CPY out of blocks, which gives f32."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("dequantize", dtypes=list(tensors.BLOCK_TYPES))
def dequantize(data: kg.Array, *, format: str, out_dtype: str, out: kg.Array) -> None:
    with Graph() as graph:
        blocks = graph.tensor(data, format)
        graph.compute(graph.apply("cast", blocks, tensors.type_number("f32")), out)
