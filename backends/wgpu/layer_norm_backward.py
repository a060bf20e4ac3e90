"""LayerNorm's gradients. The shaders are norm_backward.wgsl and norm_parameters.wgsl."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, norm


@backend.kernel("layer_norm_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def layer_norm_backward(
    dy: wgsl.Array,
    x: wgsl.Array,
    weight: wgsl.Array,
    *,
    eps: float,
    out: tuple[wgsl.Array, wgsl.Array, wgsl.Array],
) -> None:
    norm.backward(dy, x, weight, eps, *out)
