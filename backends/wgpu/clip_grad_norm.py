"""Gradient clipping. The norm never leaves the GPU."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.grad_norm import grad_norm
from kernelgauge.backends.wgpu.gradient_list import batches

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("clip_grad_norm", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def clip_grad_norm(grads: list[wgsl.Array], *, max_norm: float, out: wgsl.Array) -> None:
    grad_norm(grads, out=out)
    # From the last, which the norm left in the cache.
    for batch in reversed(batches(grads)):
        batch.dispatch(SHADER, norm=out, max_norm=float(max_norm))
