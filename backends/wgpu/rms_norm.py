"""RMSNorm. The shader is norm.wgsl."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, norm


@backend.kernel("rms_norm", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def rms_norm(x: wgsl.Array, weight: wgsl.Array, *, eps: float, out: wgsl.Array) -> None:
    norm.forward(x, weight, None, eps, out)
