"""The axes and matrices that ops over the last axis have in common."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.suites import _repeats, _views

# The layouts that differ from one another in an array of one axis.
VECTOR_LAYOUTS = ("contiguous", "step2", "offset1", "offset2")
HIDDEN_SIZES = (1023, 1025, 2880, 3584, 4096, 4097, 5120, 7168, 8193, 16384, 16896)

Layouts = Mapping[str, Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class Rows(kg.Case):
    """x is `[rows, cols]`, `[batch, rows, cols]` or `[batch, heads, rows, cols]`."""

    batch: int = 1
    heads: int = 1
    rows: int = 6
    cols: int = 64
    dtype: str = "f32"
    data: str = "normal"
    x: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        outer = (self.batch, self.heads) if self.heads != 1 else (self.batch,) * (self.batch != 1)
        return (*outer, self.rows, self.cols)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def valid(self) -> bool:
        return min(self.shape) > 0 and self.can_repeat(self.x, self.out)

    def can_repeat(self, *layouts: str) -> bool:
        return _repeats.fits(self.repeat, self.shape, self.dtype, *layouts)

    def moving(self, arrays: int, flops: int) -> kg.Work:
        """The work of moving so many arrays of x's size, with `flops` for each element."""
        return kg.Work(arrays * self.size * kg.DTYPES[self.dtype].itemsize, flops * self.size)


def output(layout: str, like: kg.Tensor, operand: str) -> kg.Output:
    """An output like `operand`, which for the layout "inplace" is that very array."""
    return like.like(like.layout, alias=operand) if layout == "inplace" else like.like(layout)


def one_at_a_time(layouts: Layouts) -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    """A matrix column that gives each array each of its layouts while the rest are contiguous.

    A fast path that forgets to check one array is taken only when all the others suit it.
    """
    return {
        tuple(layouts): [
            tuple(layout if other == name else "contiguous" for other in layouts)
            for name, choices in layouts.items()
            for layout in choices
            if layout != "contiguous"
        ]
    }


def tails(data: Sequence[str], dtypes: Sequence[str] = draw.FLOAT_DTYPES) -> kg.Matrix:
    axes = {"cols": (2, 3, 5, *draw.TAILS), "data": data, "dtype": dtypes, "rows": (5, 9, 17)}
    return kg.Matrix("tails of vectors, warps and blocks", axes)


def grid_limits(dtypes: Sequence[str] = draw.FLOAT_DTYPES) -> list[kg.Matrix]:
    return [
        kg.Matrix(
            "more rows than a block or a grid dimension",
            {"rows": (1, 513, 1025, *draw.GRID_EDGES), "cols": (3, 4), "dtype": dtypes},
            pairwise=False,
        ),
        kg.Matrix(
            "each outer axis past a grid dimension",
            {("batch", "heads"): [(65537, 1), (1, 65537)], "rows": 1, "cols": 3},
        ),
    ]


def strides(layouts: Layouts, dtypes: Sequence[str] = draw.FLOAT_DTYPES) -> list[kg.Matrix]:
    outer = ("batch", "heads", "rows")
    return [
        kg.Matrix(
            "one array strided or misaligned",
            {
                **one_at_a_time(layouts),
                (*outer, "cols"): [(3, 1, 4, 64), (2, 3, 1, 528)],
                "dtype": dtypes[:2],
            },
        ),
        kg.Matrix(
            "every array laid out differently",
            {
                **layouts,
                outer: [(1, 1, 6), (2, 3, 5), (3, 1, 4)],
                "cols": (33, 128, 1031),
                "dtype": dtypes,
            },
            pairwise=False,
        ),
        _views.together(list(layouts), dtypes[2:]),
    ]


def crossed(data: Sequence[str], dtypes: Sequence[str] = draw.FLOAT_DTYPES) -> list[kg.Matrix]:
    """For the full tier."""
    return [
        kg.Matrix(
            "wide rows with every kind of data",
            {"cols": HIDDEN_SIZES, "data": data, "dtype": dtypes, "x": kg.ROW_LAYOUTS},
        ),
        kg.Matrix(
            "enough rows to fill a GPU several times",
            {("rows", "cols"): [(65537, 32), (2051, 1024), (601, 4096)], "dtype": dtypes},
            pairwise=False,
        ),
    ]


def far_offsets(*arrays: str, dtype: str = "f16") -> kg.Matrix:
    """For the huge tier."""
    axes: dict[Any, Any] = one_at_a_time(dict.fromkeys(arrays, ("far31", "far32")))
    return kg.Matrix("offsets past 32 bits", {**axes, "cols": (40, 5000), "dtype": dtype})


def billions(dtype: str = "f16") -> kg.Matrix:
    """For the huge tier, where rows are independent."""
    return kg.Matrix(
        "more than 2^31 and 2^32 elements",
        {"rows": 1020, "cols": 1024, "repeat": (2057, 4113), "dtype": dtype},
    )
