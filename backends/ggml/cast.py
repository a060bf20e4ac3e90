"""CPY between scalar types."""

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("cast", dtypes=[*tensors.FLOATS, "i32"])
def cast(x: kg.Array, *, out_dtype: str, out: kg.Array) -> None:
    types = {kg.dtype_name(x.dtype), out_dtype}
    tensors.require("i32" not in types or types <= {"i32", "f32"}, "converts i32 only with f32")
    with Graph() as graph:
        graph.copy(graph.tensor(x), out)
