"""Functions of two elements."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, elementwise

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
FUNCTIONS = ("add", "sub", "mul", "div", "swiglu", "geglu", "geglu_tanh")


@backend.kernel("binary", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def binary(a: wgsl.Array, b: wgsl.Array, *, function: str, out: wgsl.Array) -> None:
    elementwise.dispatch(SHADER, out, a, b, variants=FUNCTIONS, variant=function)
