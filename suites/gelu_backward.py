"""The gradient of GELU: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.gelu_backward import gelu_backward
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites._elementwise import DTYPES, OUTER_AXES, OUTER_SHAPES, benchmark
from kernelgauge.suites.gelu import FORMS, QUICK, Gelu

# The tanh form multiplies a cubic by zero, so a plain kernel needs x^3 to be finite in f32.
_LARGEST_X = 2.0**40


@dataclass(frozen=True, kw_only=True)
class GeluBackward(Gelu):
    dy: str = "contiguous"

    def valid(self) -> bool:
        return super().valid() and (self.repeat == 1 or self.dy == "contiguous")

    def work(self) -> kg.Work:
        return kg.Work(3 * self.size * kg.DTYPES[self.dtype].itemsize, self.size)


def inputs(case: GeluBackward, rng: Generator) -> kg.Call:
    x = elementwise.values(rng, case.shape, case.dtype, case.data)
    dy = draw.normal(rng, case.shape, case.dtype)
    if case.data == "nan":  # not inf, whose product with a slope near zero has no sure sign
        dy = draw.plant(rng, dy, draw.non_finite(case.dtype)[:1], every=3)
    arguments = {
        "dy": kg.Tensor(dy, case.dy, repeat=case.repeat),
        "x": case.operand(x if case.data == "normal" else elementwise.limited(x, _LARGEST_X)),
        "approximate": case.approximate,
    }
    return kg.Call(arguments, case.output("x"))


GRADIENT_LAYOUTS = kg.Matrix(
    "strides and alignment of dy alone",
    {"dy": kg.LAYOUTS, OUTER_AXES: OUTER_SHAPES[1:3], "cols": (33, 64), "dtype": DTYPES, **FORMS},
)

OP = kg.Op(
    reference=gelu_backward,
    case=GeluBackward,
    inputs=inputs,
    quick=[*QUICK, GRADIENT_LAYOUTS],
    full=elementwise.full_matrices({**FORMS, "dy": kg.LAYOUTS}),
    huge=[
        *elementwise.huge_matrices(),
        kg.Matrix("dy's offsets past 32 bits", {"dy": ("far31", "far32"), "dtype": "f16"}),
    ],
    benchmarks=[
        benchmark("BERT-large MLP, 16384 tokens", GeluBackward(rows=16384, cols=4096, dtype="f16")),
        benchmark(
            "GPT-2 XL MLP, 8192 tokens",
            GeluBackward(rows=8192, cols=6400, dtype="bf16", approximate=True),
        ),
    ],
    sample=kg.sample_rows("dy", "x"),
)
