"""CPY into blocks, as llama.cpp fills a quantized KV cache."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("quantize", dtypes=[*tensors.FLOATS, *tensors.BLOCK_TYPES])
def quantize(x: kg.Array, *, format: str, out: kg.Array) -> None:
    with Graph() as graph:
        values, blocks = graph.tensor(x), graph.tensor(out, format)
        tensors.require_dense_rows(x=values)
        tensors.require_contiguous(out=blocks)
        graph.run(graph.apply("cpy", values, blocks), out)
