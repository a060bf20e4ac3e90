"""The gradient of padding by reflection, which pad_reflect_1d.wgsl computes too."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.pad_reflect_1d import dispatch


@backend.kernel("pad_reflect_1d_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def pad_reflect_1d_backward(dy: wgsl.Array, *, left: int, right: int, out: wgsl.Array) -> None:
    dispatch(dy, out, left, backward=True)
