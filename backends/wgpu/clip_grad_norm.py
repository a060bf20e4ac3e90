"""Gradient clipping. The norm never leaves the GPU."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.flat_loads import count_loads
from kernelgauge.backends.wgpu.grad_norm import THREADS, flattened, grad_norm
from kernelgauge.backends.wgpu.row_team import WIDTH
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("clip_grad_norm", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def clip_grad_norm(grads: list[wgsl.Array], *, max_norm: float, out: wgsl.Array) -> None:
    grad_norm(grads, out=out)
    # From the last, which the norm left in the cache.
    for grad in reversed(flattened(grads)):
        groups = ceil_div(count_loads(grad, WIDTH), THREADS)
        SHADER.dispatch(groups, threads=THREADS, grad=grad, norm=out, max_norm=float(max_norm))
