"""The forward rotation, with the sines negated."""

import kernelgauge as kg
from kernelgauge.backends.numpy import backend
from kernelgauge.backends.numpy.rope import rope


@backend.kernel("rope_backward", dtypes=["f32", "f16", "bf16"])
def rope_backward(
    dy: kg.Array, cos: kg.Array, sin: kg.Array, *, interleaved: bool, out: kg.Array
) -> None:
    rope(dy, cos, -sin, interleaved=interleaved, out=out)
