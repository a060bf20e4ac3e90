"""Padding by reflection: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.pad_reflect_1d import pad_reflect_1d
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites import _views
from kernelgauge.suites._elementwise import DTYPES, IN_PLACE, OUTER_AXES, OUTER_SHAPES, Elementwise


@dataclass(frozen=True, kw_only=True)
class Pad(Elementwise):
    """cols is the length without padding. x is the layout of the operand, in either direction."""

    left: int = 3
    right: int = 2

    @property
    def shape(self) -> tuple[int, ...]:
        """Three axes, the usual `[batch, channels, time]`, unless there are heads as well."""
        if self.batch != 1 and self.heads == 1:
            return (self.batch, self.rows, self.cols)
        return super().shape

    @property
    def padded_shape(self) -> tuple[int, ...]:
        return (*self.shape[:-1], self.left + self.cols + self.right)

    def valid(self) -> bool:
        return (
            super().valid()
            and self.size > 0
            and 0 <= min(self.left, self.right) <= max(self.left, self.right) < self.cols
            and self.out != IN_PLACE
            and (self.repeat == 1 or (self.left + self.right) % 8 == 0)
        )

    def work(self) -> kg.Work:
        count = self.batch * self.heads * self.rows * (self.left + 2 * self.cols + self.right)
        return kg.Work(count * kg.DTYPES[self.dtype].itemsize)


def inputs(case: Pad, rng: Generator) -> kg.Call:
    x = case.operand(elementwise.values(rng, case.shape, case.dtype, case.data))
    arguments = {"x": x, "left": case.left, "right": case.right}
    return kg.Call(arguments, case.output("x", case.padded_shape))


SIDES = ("cols", "left", "right")
QUICK = [
    kg.Matrix(
        "the widest padding, none, and mirror images that overlap",
        {
            SIDES: [
                *((1, 0, 0), (2, 1, 1), (3, 2, 2), (9, 8, 0), (9, 0, 8), (33, 32, 32), (40, 1, 39)),
                *((64, 0, 0), (64, 8, 16), (64, 40, 41), (300, 299, 257), (1100, 1099, 1025)),
            ],
            "dtype": DTYPES,
            "data": ("normal", "special", "nan"),
            "batch": (1, 3),
        },
    ),
    kg.Matrix(
        "tails of vectors, warps and blocks",
        {
            "cols": (*draw.TAILS[1:], 1019, 1020, 1024, 3000, 4097),
            ("left", "right"): [(3, 2), (1, 0), (0, 1), (4, 4), (6, 5)],
            "dtype": DTYPES,
            OUTER_AXES: OUTER_SHAPES,
        },
        pairwise=False,
    ),
    kg.Matrix(
        "margins that end on each side of a tile's edge",
        {
            "cols": (1023, 1024, 1025),
            "left": (0, 255, 256, 257),
            "right": (0, 1, 255, 256, 257),
            "dtype": DTYPES,
        },
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {
            (*OUTER_AXES, *SIDES): [
                *((1, 1, rows, 2, 1, 1) for rows in draw.GRID_EDGES),
                *((65537, 1, 1, 2, 1, 0), (1, 65537, 1, 2, 0, 1), (2, 1, 65537, 2, 1, 0)),
                (1, 1, 1, 70001, 66000, 9),
            ],
            "dtype": DTYPES,
        },
        pairwise=False,
    ),
    *(
        kg.Matrix(
            f"strides and alignment of {operand}",
            {
                operand: layouts,
                OUTER_AXES: OUTER_SHAPES[1:],
                SIDES: [(33, 10, 9), (64, 8, 16), (520, 3, 300)],
                "dtype": DTYPES,
            },
        )
        for operand, layouts in (("x", kg.LAYOUTS), ("out", kg.OUTPUT_LAYOUTS))
    ),
    _views.together(("x", "out"), DTYPES, ["offset1"], left=8, right=16),
]
FULL = elementwise.full_matrices(
    {"out": kg.OUTPUT_LAYOUTS, "left": (0, 1, 6, 32), "right": (0, 2, 5, 32), "data": "normal"},
    kg.Matrix(elementwise.MANY_BLOCKS.why, {**elementwise.MANY_BLOCKS.axes, "left": 5, "right": 3}),
)
HUGE = elementwise.huge_matrices(left=5, right=3)
BENCHMARKS = [
    kg.Benchmark(
        "STFT centring, 64 clips of 30 s",
        Pad(rows=64, cols=480000, left=200, right=200),
        Pad(rows=1, cols=480000, left=200, right=200),
    ),
    kg.Benchmark(
        "EnCodec convolution, 512 channels",
        Pad(batch=32, rows=512, cols=3000, left=3, right=3, dtype="f16"),
        Pad(batch=2, rows=64, cols=3000, left=3, right=3, dtype="f16"),
    ),
]

OP = kg.Op(
    reference=pad_reflect_1d,
    case=Pad,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=BENCHMARKS,
    sample=kg.sample_rows("x", axis=-2),
)
