"""Conversion between formats: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.cast import cast
from kernelgauge.references.formats import FLOATS, stored, wide
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites._elementwise import CODES, IN_PLACE, Elementwise, benchmark

DTYPES = ("f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8")
NARROW = ("f16", "bf16", "e4m3", "e5m2")


@dataclass(frozen=True, kw_only=True)
class Cast(Elementwise):
    to: str = "f16"

    def valid(self) -> bool:
        return (
            super().valid()
            and (self.out != IN_PLACE or self.to == self.dtype)
            and (self.data != "ties" or self.to in NARROW)
            and (self.data in ("normal", "ties", CODES) or self.dtype in FLOATS)
        )

    def work(self) -> kg.Work:
        return kg.Work(self.size * (kg.DTYPES[self.dtype].itemsize + kg.DTYPES[self.to].itemsize))


def near_ties(rng: Generator, shape: tuple[int, ...], to: str) -> kg.Array:
    """Values halfway between two of the format `to`, and one f32 step to each side of those.

    The neighbours show a conversion that rounds twice. The ties at both ends of the range lead.
    """
    number = FLOATS[to]
    below = np.nan_to_num(wide(elementwise.codes(rng, shape, to)), posinf=0, neginf=0).ravel()
    below = np.concatenate([[number.largest, -number.largest, 0.0, -0.0], below])
    ties = (below + np.copysign(number.spacing(below) / 2, below)).astype(np.float32)
    sides = [ties, *(np.nextafter(ties, np.float32(end)) for end in (-np.inf, np.inf))]
    return np.resize(np.stack(sides, -1), shape)


def fitted(rng: Generator, values: kg.Array, dtype: str, to: str) -> kg.Array:
    """The values in `dtype`, with small ones in place of any that either integer format lacks."""
    exact = wide(values)
    for limits in (np.iinfo(kg.DTYPES[name]) for name in (dtype, to) if name not in FLOATS):
        fits = (exact >= limits.min) & (exact <= limits.max)
        exact = np.where(fits, exact, rng.uniform(0, 200, exact.shape))
    return stored(exact, dtype)


def inputs(case: Cast, rng: Generator) -> kg.Call:
    if case.data == "ties":
        x = fitted(rng, near_ties(rng, case.shape, case.to), case.dtype, case.to)
    elif case.data == "normal" and case.dtype not in FLOATS:
        x = draw.integers(rng, case.shape, case.dtype, 0, 255)
    else:
        x = elementwise.values(rng, case.shape, case.dtype, case.data)
    if case.data == CODES and case.dtype == "i32":  # of every length, not nearly all of 31 bits
        x = x >> rng.integers(0, 31, case.shape, np.int32)
    if case.to not in FLOATS:
        x = fitted(rng, x, case.dtype, case.to)
    return kg.Call({"x": case.operand(x), "out_dtype": case.to}, case.output("x", dtype=case.to))


# One pair for each way in which the widths can differ.
PAIRS = {("dtype", "to"): [("f32", "f16"), ("bf16", "e4m3"), ("e5m2", "f32"), ("f16", "f16")]}
QUICK = [
    kg.Matrix(
        "every code of each 8-bit format",
        {"dtype": ("e4m3", "e5m2", "u8"), "to": DTYPES, "data": CODES},
    ),
    kg.Matrix(
        "every code of each 16-bit format",
        {"dtype": ("f16", "bf16"), "to": DTYPES, "data": CODES, "rows": 256, "cols": 256},
    ),
    kg.Matrix(
        "32-bit codes of every size",
        {"dtype": ("f32", "i32"), "to": DTYPES, "data": CODES, "rows": 16, "cols": 512},
    ),
    kg.Matrix(
        "ties, overflow and double rounding",
        {"dtype": ("f32", "i32"), "to": NARROW, "data": "ties", "rows": 16, "cols": 512},
    ),
    kg.Matrix(
        "special values, in vectors and in single elements",
        {"to": NARROW, "data": ("special", "nan", "ties"), "cols": (259, 264)},
    ),
    *elementwise.shape_matrices(PAIRS, {}),
]
EVERY_PAIR = {"dtype": DTYPES, "to": DTYPES, "data": ("normal", "ties", "large", CODES)}

OP = kg.Op(
    reference=cast,
    case=Cast,
    inputs=inputs,
    quick=QUICK,
    full=elementwise.full_matrices(EVERY_PAIR),
    huge=elementwise.huge_matrices(to="e4m3"),
    benchmarks=[
        benchmark("master weights to bf16, Llama-3-8B MLP", Cast(rows=14336, cols=4096, to="bf16")),
        benchmark("activations to fp8", Cast(rows=8192, cols=8192, dtype="bf16", to="e4m3")),
        benchmark("logits to f32, 512 tokens", Cast(rows=512, cols=128256, dtype="f16", to="f32")),
    ],
    sample=kg.sample_rows("x"),
)
