"""The gradient of GELU."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, elementwise
from kernelgauge.backends.wgpu.gelu import FORMS

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("gelu_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def gelu_backward(dy: wgsl.Array, x: wgsl.Array, *, approximate: bool, out: wgsl.Array) -> None:
    elementwise.dispatch(SHADER, out, dy, x, variants=FORMS, variant=FORMS[approximate])
