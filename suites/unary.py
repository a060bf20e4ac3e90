"""Functions of one element: their cases, their inputs and their benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.formats import FLOATS
from kernelgauge.references.unary import FUNCTIONS, unary
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites._elementwise import CODES, DATA, DTYPES, IN_PLACE, Elementwise, benchmark


@dataclass(frozen=True, kw_only=True)
class Unary(Elementwise):
    function: str = "silu"


def inputs(case: Unary, rng: Generator) -> kg.Call:
    x = elementwise.values(rng, case.shape, case.dtype, case.data)
    if case.function in ("log", "sqrt") and case.data not in ("special", "nan", CODES):
        x = np.abs(x)
    if case.function == "hardswish":  # the usual form multiplies by 6 before it divides
        x = elementwise.limited(x, FLOATS["f32"].largest / 8)
    return kg.Call({"x": case.operand(x), "function": case.function}, case.output("x"))


EACH = {"function": tuple(FUNCTIONS)}
QUICK = [
    kg.Matrix(
        "every function on every kind of value, where f32 shows its whole error",
        {**EACH, "data": DATA[1:], "cols": 259},
    ),
    kg.Matrix(
        "every function on every 16-bit code",
        {**EACH, "dtype": DTYPES[1:], "data": CODES, "rows": 256, "cols": 256},
    ),
    # A kernel may have only one function, so each needs layouts and tails of its own.
    kg.Matrix(
        "every function with strides and in place",
        {
            **EACH,
            ("x", "out"): [("transposed", "padodd"), ("offset1", IN_PLACE), ("padded", "step2")],
            ("batch", "heads"): [(2, 3)],
            "cols": 37,
            "dtype": DTYPES,
        },
    ),
    *elementwise.shape_matrices({}, EACH),
]

OP = kg.Op(
    reference=unary,
    case=Unary,
    inputs=inputs,
    quick=QUICK,
    full=elementwise.full_matrices(EACH),
    huge=elementwise.huge_matrices(),
    benchmarks=[
        benchmark("SiLU, Llama-3-8B MLP", Unary(rows=4096, cols=14336, dtype="bf16")),
        benchmark("ReLU, OPT-6.7B MLP", Unary(function="relu", rows=4096, cols=16384, dtype="f16")),
        benchmark("tanh, Gemma-2 logit cap", Unary(function="tanh", rows=128, cols=256000)),
    ],
    sample=kg.sample_rows("x"),
)
