"""Accumulation into a view: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.acc import acc
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites import _views
from kernelgauge.suites._elementwise import DTYPES, IN_PLACE, OUTER_AXES, OUTPUTS, Elementwise


@dataclass(frozen=True, kw_only=True)
class Acc(Elementwise):
    """The sizes are y's. Along the axes whose letters `along` has, x is larger.

    There the view leaves `before` and `after` entries at the ends, and takes one in `step`.
    """

    along: str = "rc"
    before: int = 1
    after: int = 2
    step: int = 1
    y: str = "contiguous"

    def by_axis(self, chosen: int, otherwise: int) -> tuple[int, ...]:
        letters = "bhrc"[-len(self.shape) :]
        return tuple(chosen if letter in self.along else otherwise for letter in letters)

    @property
    def whole_shape(self) -> tuple[int, ...]:
        margins, steps = self.by_axis(self.before + self.after, 0), self.by_axis(self.step, 1)
        axes = zip(self.shape, margins, steps, strict=True)
        return tuple(margin + max((size - 1) * step + 1, 0) for size, margin, step in axes)

    def valid(self) -> bool:
        fits = min(self.before, self.after) >= 0 < self.step
        return super().valid() and fits and self.repeat == 1

    def work(self) -> kg.Work:
        changed = self.size if self.out == IN_PLACE else math.prod(self.whole_shape)
        return kg.Work((2 * changed + self.size) * kg.DTYPES[self.dtype].itemsize, self.size)

    def elements(self) -> int:
        return 2 * math.prod(self.whole_shape)


def inputs(case: Acc, rng: Generator) -> kg.Call:
    arguments = {
        "x": case.operand(elementwise.values(rng, case.whole_shape, case.dtype, case.data)),
        "y": kg.Tensor(elementwise.values(rng, case.shape, case.dtype, case.data), case.y),
        "start": case.by_axis(case.before, 0),
        "step": case.by_axis(case.step, 1),
    }
    return kg.Call(arguments, case.output("x", case.whole_shape))


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """Some entries of the first axis, with zeros for y where the view passes them by."""
    x, y, start, step = (call.values()[name] for name in ("x", "y", "start", "step"))
    rows = kg.some_of(rng, len(x), 16)
    entry, between = np.divmod(rows - start[0], step[0])
    inside = (between == 0) & (entry >= 0) & (entry < len(y))
    added = np.zeros((len(rows), *y.shape[1:]), y.dtype)
    added[inside] = y[entry[inside]]
    view = {"start": (0, *start[1:]), "step": (1, *step[1:])}
    return kg.Sample({"out": rows}, lambda: op.reference(x[rows], added, **view))


VIEWS = {
    "along": ("b", "h", "r", "c", "rc", "bhrc"),
    ("before", "after"): [(0, 0), (0, 1), (1, 2), (3, 0), (8, 8)],
    "step": (1, 2, 3),
}
QUICK = [
    kg.Matrix(
        "views at an offset along each axis",
        {
            **VIEWS,
            OUTER_AXES: [(2, 3, 4)],
            "cols": (5, 16),
            "dtype": DTYPES,
            "data": ("normal", "special", "nan"),
            "out": ("contiguous", IN_PLACE),
        },
    ),
    kg.Matrix(
        "tails of vectors, warps and blocks",
        {"cols": (*draw.TAILS, 1025, 4097), "dtype": DTYPES, "along": ("r", "c", "rc")},
        pairwise=False,
    ),
    kg.Matrix(
        "an empty y, and each axis past a grid dimension",
        {
            (*OUTER_AXES, "cols"): [
                *((1, 1, 0, 8), (1, 1, 3, 0), (65537, 1, 1, 1), (1, 65537, 1, 1)),
                *((1, 1, rows, 1) for rows in draw.GRID_EDGES),
            ],
            ("along", "after"): [("c", 0)],
            "dtype": DTYPES,
        },
        pairwise=False,
    ),
    *(
        kg.Matrix(
            f"strides and alignment of {operand}",
            {
                operand: layouts,
                (*OUTER_AXES, "cols", "along"): [(2, 3, 5, 64, "hr"), (3, 1, 1, 33, "bc")],
                "dtype": DTYPES[:2],
            },
        )
        for operand, layouts in (("x", kg.LAYOUTS), ("y", kg.LAYOUTS), ("out", OUTPUTS))
    ),
    kg.Matrix("in place with strides", {"x": kg.OUTPUT_LAYOUTS, "out": IN_PLACE, "dtype": "f16"}),
    _views.together(("x", "y", "out"), ["bf16"], along="r"),
]

OP = kg.Op(
    reference=acc,
    case=Acc,
    inputs=inputs,
    quick=QUICK,
    full=elementwise.full_matrices(
        {**VIEWS, "y": kg.LAYOUTS, "cols": (7, 33, 64)},
        # It cannot be repeated, so x is large and y, in its last rows, is not.
        kg.Matrix(
            elementwise.MANY_BLOCKS.why,
            {"cols": 1024, "along": "r", "before": 16384, "dtype": "f16"},
        ),
    ),
    huge=[
        kg.Matrix(f"{name}'s offsets past 32 bits", {name: ("far31", "far32"), "dtype": "f16"})
        for name in ("x", "y", "out")
    ],
    benchmarks=[
        elementwise.benchmark(
            "gradient of the K part of a fused QKV",
            Acc(rows=8192, cols=1024, along="c", before=4096, after=1024, dtype="bf16"),
        ),
        elementwise.benchmark(
            "position embeddings after a class token",
            Acc(rows=16384, cols=1024, along="r", after=0),
        ),
    ],
    sample=sample,
)
