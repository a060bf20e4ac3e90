"""The forward rotation, with the sines negated. The table is small beside dy."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.rope import rope
from kernelgauge.backends.wgpu.unary import unary


@backend.kernel("rope_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def rope_backward(
    dy: wgsl.Array, cos: wgsl.Array, sin: wgsl.Array, *, interleaved: bool, out: wgsl.Array
) -> None:
    negated = wgsl.empty(sin.shape)
    unary(sin, function="neg", out=negated)
    rope(dy, cos, negated, interleaved=interleaved, out=out)
