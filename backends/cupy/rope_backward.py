"""The forward rotation, with the sines negated. The table is small beside dy."""

from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.rope import rope
from kernelgauge.backends.cupy.unary import unary


@backend.kernel("rope_backward", dtypes=["f32", "f16", "bf16"])
def rope_backward(dy: Any, cos: Any, sin: Any, *, interleaved: bool, out: Any) -> None:
    negated = cuda.empty(sin.shape)
    unary(sin, function="neg", out=negated)
    rope(dy, cos, negated, interleaved=interleaved, out=out)
