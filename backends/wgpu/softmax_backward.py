"""Softmax's gradient."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, row_team

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("softmax_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def softmax_backward(dy: wgsl.Array, y: wgsl.Array, *, scale: float, out: wgsl.Array) -> None:
    row_team.over(SHADER, y, dy=dy, y=y, out=out, scale=float(scale))
