"""The axes, inputs and matrices that ops over single elements have in common."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored, wide

IN_PLACE = "inplace"  # as the layout of `out`: it is the first operand itself
OUTPUTS = (*kg.OUTPUT_LAYOUTS, IN_PLACE)
DATA = (
    "normal",
    "even",  # -10 to 10, where activations bend
    "large",  # 10 to the dtype's largest value, where a naive formula overflows
    "small",  # its smallest normal value to 1, where a naive formula cancels
    "special",  # zeros, subnormals, the ends of the range, and the corners of activations
    "nan",  # NaN and both infinities
)
CODES = "codes"  # one more kind: each of a format's codes in turn, or random ones of f32
DTYPES = draw.FLOAT_DTYPES
OUTER_AXES = ("batch", "heads", "rows")
OUTER_SHAPES = [(1, 1, 6), (2, 3, 5), (3, 1, 4), (2, 3, 1)]

_CORNERS = (1.0, -1.0, 3.0, -3.0, 20.0, -20.0, 88.5, -88.5, 89.0, -89.0, -104.0)


@dataclass(frozen=True, kw_only=True)
class Elementwise(kg.Case):
    """The operand is `[rows, cols]`, or `[batch, heads, rows, cols]` if it has either of those."""

    batch: int = 1
    heads: int = 1
    rows: int = 5
    cols: int = 64
    dtype: str = "f32"
    data: str = "normal"
    x: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        whole = (self.batch, self.heads, self.rows, self.cols)
        return whole if self.batch * self.heads != 1 else whole[2:]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def valid(self) -> bool:
        repeatable = {self.x, self.out} == {"contiguous"} and self.size % 16 == 0 < self.size
        return (
            min(self.shape) >= 0
            and (self.repeat == 1 or (self.repeat > 1 and repeatable))
            and (self.x, self.out) != ("stride0", IN_PLACE)
        )

    def work(self) -> kg.Work:
        return kg.Work(2 * self.size * kg.DTYPES[self.dtype].itemsize, self.size)

    def operand(self, values: kg.Array) -> kg.Tensor:
        return kg.Tensor(values, self.x, repeat=self.repeat)

    def output(self, operand: str, shape: tuple[int, ...] = (), dtype: str = "") -> kg.Output:
        """By default, with the shape and dtype of the first operand, which has this name."""
        layout, alias = (self.x, operand) if self.out == IN_PLACE else (self.out, None)
        return kg.Output(shape or self.shape, dtype or self.dtype, layout, alias, self.repeat)


CaseT = TypeVar("CaseT", bound=Elementwise)


def codes(rng: Generator, shape: tuple[int, ...], dtype: str) -> kg.Array:
    """Every bit pattern of a narrow dtype, as far as `shape` has room, or random 32-bit ones."""
    width = kg.DTYPES[dtype].itemsize
    bits = rng.integers(0, 1 << 32, shape) if width == 4 else rng.permutation(1 << 8 * width)
    return np.resize(bits, shape).astype(f"u{width}").view(kg.DTYPES[dtype])


def values(rng: Generator, shape: tuple[int, ...], dtype: str, data: str) -> kg.Array:
    """Values of one kind among ordinary ones, which show a special value that spills over."""
    if data == CODES:
        return codes(rng, shape, dtype)
    if data == "normal":
        return draw.normal(rng, shape, dtype, spread=1.5)
    ordinary, number = draw.uniform(rng, shape, dtype, -3, 3), FLOATS[dtype]
    if data in ("special", "nan"):
        finite = np.concatenate([draw.finite_specials(dtype), stored(_CORNERS, dtype)])
        planted = finite if data == "special" else draw.non_finite(dtype)
        mixed = np.where(rng.random(shape) < 0.25, rng.choice(planted, shape), ordinary)
        return draw.plant(rng, mixed, planted)
    if data == "even":
        drawn = rng.uniform(-10, 10, shape)
    else:
        near, far = (10.0, number.largest) if data == "large" else (1.0, number.smallest_normal)
        # The square crowds them at the near end, where formulas begin to fail.
        drawn = draw.signs(rng, shape) * near * (far / near) ** (rng.random(shape) ** 2)
    return np.where(rng.random(shape) < 0.75, stored(drawn, dtype), ordinary)


def limited(array: kg.Array, largest: float) -> kg.Array:
    """With finite values clipped to plus or minus `largest`."""
    exact = wide(array)
    clipped = np.where(np.isfinite(exact), np.clip(exact, -largest, largest), exact)
    return stored(clipped, kg.dtype_name(array.dtype))


def shape_matrices(
    cheap: Mapping[Any, Any], own: Mapping[Any, Any], *, in_place: bool = True
) -> list[kg.Matrix]:
    """Tails, grids and layouts. `cheap` axes are paired with layouts, and `own` only used once."""
    aliased = (IN_PLACE,) if in_place else ()
    return [
        kg.Matrix(
            "tails of vectors, warps and blocks",
            {
                "rows": 1,
                "cols": (*draw.TAILS[1:], 1023, 1025, 2049, 4095, 4096, 4097, 12289),
                "dtype": DTYPES,
                "data": ("normal", "nan"),
                **cheap,
                **own,
            },
            pairwise=False,
        ),
        kg.Matrix(
            "empty arrays, short rows, and each axis past a grid dimension",
            {
                (*OUTER_AXES, "cols"): [
                    *((1, 1, 0, 8), (2, 0, 3, 8), (1, 1, 7, 1), (1, 1, 3, 2), (1, 1, 3, 3)),
                    *((65537, 1, 1, 2), (1, 65537, 1, 2), (1, 1, 2, 65537)),
                    *((1, 1, rows, 2) for rows in draw.GRID_EDGES),
                ],
                "x": "padodd",  # so that the axes cannot be merged
                "dtype": DTYPES,
                **cheap,
                **own,
            },
            pairwise=False,
        ),
        *(
            kg.Matrix(
                f"strides and alignment of {operand} alone",
                {
                    operand: layouts,
                    (*OUTER_AXES, "cols"): [(1, 1, 6, 33), (2, 3, 5, 64), (3, 1, 1, 520)],
                    "dtype": DTYPES,
                    **cheap,
                },
            )
            for operand, layouts in (("x", kg.LAYOUTS), ("out", (*kg.OUTPUT_LAYOUTS, *aliased)))
        ),
        kg.Matrix(
            "strides on both sides",
            {
                ("x", "out"): [(x, out) for x in kg.OUTPUT_LAYOUTS[1:] for out in (x, *aliased)],
                OUTER_AXES: OUTER_SHAPES,
                "cols": (33, 64, 1031),
                "dtype": DTYPES,
                **cheap,
                **own,
            },
            pairwise=False,
        ),
    ]


MANY_BLOCKS = kg.Matrix(
    "more than 65535 blocks of 256 elements", {"rows": 61, "cols": 1024, "repeat": 269}
)


def full_matrices(axes: Mapping[Any, Any], many_blocks: kg.Matrix = MANY_BLOCKS) -> list[kg.Matrix]:
    every = {"x": kg.LAYOUTS, "out": OUTPUTS, OUTER_AXES: OUTER_SHAPES, "cols": (7, 33, 64, 1031)}
    return [
        kg.Matrix("every pair of layouts", {**every, "dtype": DTYPES, "data": DATA, **axes}),
        many_blocks,
    ]


def huge_matrices(**axes: Any) -> list[kg.Matrix]:
    far = [("far31", "contiguous"), ("far32", "contiguous"), ("padded", "far32")]
    return [
        kg.Matrix(
            "offsets past 32 bits", {("x", "out"): far, "cols": 5000, "dtype": "f16", **axes}
        ),
        kg.Matrix(
            "more than 65535 blocks of vectors, 2^31 elements and 2^32 elements",
            {"rows": 1021, "cols": 1024, "repeat": (131, 2055, 4109), "dtype": "f16", **axes},
        ),
    ]


def benchmark(name: str, case: CaseT) -> kg.Benchmark[CaseT]:
    return kg.Benchmark(name, case, replace(case, rows=max(case.rows // 128, 1)))
