"""Functions of one element."""

from dataclasses import replace
from pathlib import Path

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, elementwise

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
FUNCTIONS = (
    *("abs", "neg", "sgn", "step", "relu", "elu", "sigmoid", "tanh", "silu", "hardswish"),
    *("hardsigmoid", "exp", "log", "sqrt", "sqr", "sin", "cos"),
)


def _precision(function: str) -> kg.Precision:
    return replace(PRECISION, flush_to_zero=function not in ("log", "sqrt"))


@backend.kernel("unary", dtypes=["f32", "f16", "bf16"], precision=_precision)
def unary(x: wgsl.Array, *, function: str, out: wgsl.Array) -> None:
    elementwise.dispatch(SHADER, out, x, variants=FUNCTIONS, variant=function)
