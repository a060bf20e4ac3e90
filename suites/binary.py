"""Functions of two elements: their cases, their inputs and their benchmarks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.binary import FUNCTIONS, binary
from kernelgauge.references.formats import stored
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites._elementwise import DATA, DTYPES, IN_PLACE, Elementwise, benchmark
from kernelgauge.suites._masks import broadcast_shape

_WHOLE = "bhrc"


@dataclass(frozen=True, kw_only=True)
class Binary(Elementwise):
    """x is the layout of a. A form has a letter for each axis that is not broadcast."""

    function: str = "add"
    b: str = "contiguous"
    a_form: str = _WHOLE
    b_form: str = _WHOLE

    def shape_of(self, form: str) -> tuple[int, ...]:
        whole = (self.batch, self.heads, self.rows, self.cols)
        return broadcast_shape(form, _WHOLE, whole)[-len(self.shape) :]

    def valid(self) -> bool:
        plain = (self.a_form, self.b_form, self.b) == (_WHOLE, _WHOLE, "contiguous")
        return (
            super().valid()
            and all(letter in self.a_form + self.b_form for letter in _WHOLE)
            and (self.out != IN_PLACE or self.a_form == _WHOLE)
            and (self.repeat == 1 or plain)
        )

    def work(self) -> kg.Work:
        read = sum(math.prod(self.shape_of(form)) for form in (self.a_form, self.b_form))
        return kg.Work((read + self.size) * kg.DTYPES[self.dtype].itemsize, self.size)


def second_operand(case: Binary, rng: Generator) -> kg.Array:
    shape = case.shape_of(case.b_form)
    if case.data == "normal":
        return draw.normal(rng, shape, case.dtype)
    # Up to 1, so that a * b is finite even where a's gate is zero.
    b = draw.signs(rng, shape) * rng.uniform(0.01, 1, shape)
    if case.data == "nan":
        odd = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
        b = np.where(rng.random(shape) < 0.25, odd, b)
    return stored(b, case.dtype)


def inputs(case: Binary, rng: Generator) -> kg.Call:
    a = elementwise.values(rng, case.shape_of(case.a_form), case.dtype, case.data)
    b = kg.Tensor(second_operand(case, rng), case.b, repeat=case.repeat)
    return kg.Call({"a": case.operand(a), "b": b, "function": case.function}, case.output("a"))


EACH = {"function": tuple(FUNCTIONS)}
FORMS = [
    *((_WHOLE, form) for form in ("c", "1", "rc", "bhr1", "1h11", "b1rc", "1hrc", "bh1c")),
    *(("c", _WHOLE), ("b1r1", "1h1c")),
]
QUICK = [
    kg.Matrix(
        "every function on every kind of value",
        {**EACH, "data": DATA[1:], "dtype": DTYPES, "cols": 259},
    ),
    kg.Matrix(
        "every function in every form of broadcast",
        {
            **EACH,
            ("a_form", "b_form"): FORMS,
            ("batch", "heads"): [(2, 3)],
            "cols": (33, 64),
            "dtype": DTYPES,
            "out": ("contiguous", IN_PLACE),
        },
    ),
    kg.Matrix(
        "strides and alignment of b alone",
        {"b": kg.LAYOUTS, ("batch", "heads"): [(2, 3)], "dtype": DTYPES, **EACH},
        pairwise=False,
    ),
    # A kernel may have only one function, so each needs layouts and tails of its own.
    kg.Matrix(
        "every function with strides",
        {
            **EACH,
            ("x", "b", "out"): [
                ("fused", "fused", "contiguous"),
                ("transposed", "contiguous", "padodd"),
                ("contiguous", "step2", "offset1"),
            ],
            "cols": (40, 1031),
            "dtype": DTYPES,
        },
    ),
    *elementwise.shape_matrices({}, EACH),
]

OP = kg.Op(
    reference=binary,
    case=Binary,
    inputs=inputs,
    quick=QUICK,
    full=elementwise.full_matrices({**EACH, "b": kg.LAYOUTS, ("a_form", "b_form"): FORMS}),
    huge=[
        *elementwise.huge_matrices(),
        kg.Matrix("b's offsets past 32 bits", {"b": ("far31", "far32"), "dtype": "f16"}),
    ],
    benchmarks=[
        benchmark("residual add, Llama-3-70B", Binary(rows=8192, cols=8192, dtype="bf16")),
        benchmark("bias add, GPT-2 XL MLP", Binary(rows=8192, cols=6400, b_form="c", dtype="f16")),
        benchmark(
            "SwiGLU, Llama-3-8B", Binary(function="swiglu", rows=4096, cols=14336, dtype="bf16")
        ),
        benchmark(
            "GeGLU, Gemma-2-9B", Binary(function="geglu_tanh", rows=4096, cols=14336, dtype="bf16")
        ),
    ],
    sample=kg.sample_rows("a", "b"),
)
