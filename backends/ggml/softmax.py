"""SOFT_MAX. It works out ALiBi's slopes itself, so it cannot take a case's."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("softmax", dtypes=["f32"])
def softmax(x: kg.Array, *, scale: float, mask: kg.Array | None, out: kg.Array) -> None:
    with Graph() as graph:
        logits, added = graph.tensor(x), None
        tensors.require_contiguous(x=logits)
        if mask is not None:
            tensors.require(kg.dtype_name(mask.dtype) != "bf16", "asserts an f16 or f32 mask")
            added = graph.tensor(mask)
            whole = added.contents.ne[:2] == logits.contents.ne[:2]
            tensors.require(whole, "asserts that the mask has every row and column")
            tensors.require_contiguous(mask=added)
        graph.compute(graph.apply("soft_max_ext", logits, added, float(scale), 0.0), out)
