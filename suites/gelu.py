"""GELU: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.gelu import gelu
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites._elementwise import CODES, DATA, DTYPES, IN_PLACE, Elementwise, benchmark


@dataclass(frozen=True, kw_only=True)
class Gelu(Elementwise):
    approximate: bool = False

    @property
    def only_out_is_strided(self) -> bool:
        """For known defects to select by."""
        x, out = (kg.Output(self.shape, self.dtype, each).view() for each in (self.x, self.out))
        return _is_contiguous(x) and not _is_contiguous(out)

    def valid(self) -> bool:
        return super().valid() and self.out != IN_PLACE  # so a kernel may use `out` as scratch


def _is_contiguous(view: kg.View) -> bool:
    axes = enumerate(zip(view.shape, view.strides, strict=True))
    return all(size == 1 or step == math.prod(view.shape[at + 1 :]) for at, (size, step) in axes)


def inputs(case: Gelu, rng: Generator) -> kg.Call:
    x = case.operand(elementwise.values(rng, case.shape, case.dtype, case.data))
    return kg.Call({"x": x, "approximate": case.approximate}, case.output("x"))


FORMS = {"approximate": (False, True)}
QUICK = [
    kg.Matrix(
        "every kind of value, in vectors and in single elements",
        {**FORMS, "data": DATA, "dtype": DTYPES, "x": ("contiguous", "step2"), "cols": 259},
        triples=[("approximate", "data", "dtype")],
    ),
    kg.Matrix(
        "NaN and the ends of the range in very short rows",
        {**FORMS, "data": ("nan", "special"), "cols": (1, 3), "rows": 31, "x": "padded"},
    ),
    kg.Matrix("every code", {**FORMS, "data": CODES, "dtype": DTYPES, "rows": 256, "cols": 256}),
    *elementwise.shape_matrices(FORMS, {}, in_place=False),
]

OP = kg.Op(
    reference=gelu,
    case=Gelu,
    inputs=inputs,
    quick=[*QUICK, elementwise.MANY_BLOCKS],
    full=elementwise.full_matrices(FORMS),
    huge=elementwise.huge_matrices(),
    benchmarks=[
        benchmark("BERT-large MLP, 16384 tokens", Gelu(rows=16384, cols=4096, dtype="f16")),
        benchmark(
            "GPT-2 XL MLP, 8192 tokens", Gelu(rows=8192, cols=6400, dtype="bf16", approximate=True)
        ),
        benchmark("Whisper-large MLP, 4 clips", Gelu(rows=6000, cols=5120)),
    ],
    sample=kg.sample_rows("x"),
)
