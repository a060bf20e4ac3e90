"""GELU, exact or approximate."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, elementwise

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
FORMS = ("exact", "approximate")


@backend.kernel("gelu", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def gelu(x: wgsl.Array, *, approximate: bool, out: wgsl.Array) -> None:
    elementwise.dispatch(SHADER, out, x, variants=FORMS, variant=FORMS[approximate])
