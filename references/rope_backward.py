"""The gradient of rotary position embedding."""

from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.rope import rotated


def rope_backward(dy: Array, cos: Array, sin: Array, *, interleaved: bool) -> Expected:
    """The gradient of `rope`'s x: dy `[B,H,S,D]` rotated back, which is `rope(dy, cos, -sin)`."""
    return rounded(rotated(dy, cos, -sin, interleaved), dtype_name(dy.dtype))
