"""The rotation of rope.cu, in the other direction."""

from typing import Any

from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.rope import MODULE, rotate


@backend.kernel("rope_backward", dtypes=["f32", "f16", "bf16"])
def rope_backward(dy: Any, cos: Any, sin: Any, *, interleaved: bool, out: Any) -> None:
    rotate(MODULE, dy, out, cos, sin, -1.0, half=cos.shape[-1], interleaved=interleaved)
