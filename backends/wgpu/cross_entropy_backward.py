"""The gradient of cross-entropy. The shader is cross_entropy.wgsl."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.cross_entropy import dispatch


@backend.kernel("cross_entropy_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def cross_entropy_backward(
    dloss: wgsl.Array, logits: wgsl.Array, labels: wgsl.Array, *, ignore_index: int, out: wgsl.Array
) -> None:
    dispatch(dloss, logits, labels, ignore_index, out)
