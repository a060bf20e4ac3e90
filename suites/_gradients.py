"""Lists of gradients: the cases and inputs of the global norm and of clipping by it."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import stored

DATA = ("normal", "uniform", "needle", "tiny", "huge", "zero", "nan", "inf")
# Where the tensors with no elements are.
_EMPTIES = {
    "none": slice(0),
    "first": slice(1),
    "middle": slice(1, -1, 2),
    "last": slice(-1, None),
    "all": slice(None),
}


@dataclass(frozen=True, kw_only=True)
class Gradients(kg.Case):
    """Each tensor is `[rows, cols]`. If `ragged`, only the first and every fifth are, and the rest
    have other sizes and 1 to 4 axes. `layout` is that of the last tensor and every other one.
    """

    tensors: int = 1
    rows: int = 1
    cols: int = 64
    ragged: bool = False
    empty: str = "none"
    dtype: str = "f32"
    data: str = "normal"
    layout: str = "contiguous"

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        rows, cols = self.rows, self.cols
        forms: list[tuple[int, ...]] = [(rows, cols)]
        if self.ragged:
            forms += [(cols,), (2, rows, cols // 2 + 1), (1,), (2, 3, 1, cols // 3 + 2)]
        shapes = [forms[index % len(forms)] for index in range(self.tensors)]
        shapes[_EMPTIES[self.empty]] = [(0, *shape[1:]) for shape in shapes[_EMPTIES[self.empty]]]
        return shapes

    @property
    def longest(self) -> int:
        return max(map(math.prod, self.shapes))

    def valid(self) -> bool:
        return min(self.tensors, self.rows, self.cols) > 0

    @property
    def size(self) -> int:
        if not self.ragged and self.empty == "none":
            return self.tensors * self.rows * self.cols
        return sum(map(math.prod, self.shapes))

    def elements(self) -> int:
        return self.size

    def work(self) -> kg.Work:
        return kg.Work(self.size * kg.DTYPES[self.dtype].itemsize, 2 * self.size)


GradientsT = TypeVar("GradientsT", bound=Gradients)


def _values(case: Gradients, rng: Generator, shape: tuple[int, ...]) -> kg.Array:
    if case.data == "uniform":
        return draw.uniform(rng, shape, case.dtype, 0.0, 1.0)
    # The squares of tiny and huge values lie outside f16, but their sums well inside f32.
    tiny, huge = (4e-6, 1e4) if case.dtype == "f16" else (1e-12, 1e13)
    spread = {"tiny": tiny, "huge": huge, "zero": 0.0}.get(case.data, 1.0)
    values = draw.normal(rng, shape, case.dtype, spread=spread * rng.uniform(0.5, 1.5))
    if case.data == "needle" and values.size:
        # A few elements at the ends and at likely chunk edges hold most of the norm.
        height = stored(np.array(math.sqrt(case.size)), case.dtype)
        values.reshape(-1)[draw.edges(rng, values.size, 12)] = height
    return values


def gradients(case: Gradients, rng: Generator) -> list[kg.Tensor]:
    arrays = [_values(case, rng, shape) for shape in case.shapes]
    filled = [array for array in arrays if array.size]
    if case.data in ("nan", "inf") and filled:
        victim = filled[rng.integers(len(filled))].reshape(-1)
        at = rng.choice(draw.edges(rng, victim.size, 3))
        victim[at] = np.nan if case.data == "nan" else -np.inf
    return [
        kg.Tensor(array, case.layout if (len(arrays) - index) % 2 else "contiguous")
        for index, array in enumerate(arrays)
    ]


def quick(layouts: tuple[str, ...]) -> list[kg.Matrix]:
    dtypes = draw.FLOAT_DTYPES
    return [
        kg.Matrix(
            "tails of vectors, blocks and chunks",
            {
                "cols": (2, 3, *draw.TAILS, 1025, 4095, 4097, 8193, 16385, 32768, 65535, 65537),
                ("data", "tensors"): [("needle", 1), ("normal", 2)],
                "dtype": ("f32", "bf16"),
            },
        ),
        kg.Matrix(
            "every kind of data",
            {"data": DATA, "dtype": dtypes, "cols": (3, 1000, 20001), "tensors": (1, 4)},
        ),
        kg.Matrix(
            "empty tensors first, in the middle and last",
            {"empty": list(_EMPTIES), "tensors": (3, 7), "ragged": True, "dtype": dtypes},
        ),
        kg.Matrix(
            "more tensors than one launch takes",
            {"tensors": (33, 111, 330), "ragged": True, "cols": 9, "dtype": dtypes},
            pairwise=False,
        ),
        kg.Matrix(
            "strides and alignment",
            {
                "layout": layouts,
                ("tensors", "rows", "cols"): [(1, 6, 64), (5, 3, 33), (3, 40, 520)],
                "ragged": True,
                "dtype": dtypes,
            },
        ),
        kg.Matrix(
            "more strided rows than a grid dimension",
            {"rows": draw.GRID_EDGES, "cols": 2, "layout": "padodd", "data": "needle"},
        ),
        kg.Matrix(
            "sums past f16",
            {"cols": 250001, "dtype": ("f16", "bf16"), "data": ("uniform", "needle")},
        ),
    ]


FAR_OFFSETS = kg.Matrix(
    "offsets past 32 bits",
    {"layout": ("far31", "far32"), "rows": 6, "cols": (40, 5000), "dtype": "f16"},
)


def benchmarks(case: type[GradientsT]) -> list[kg.Benchmark[GradientsT]]:
    return [
        kg.Benchmark(
            name,
            case(tensors=tensors, rows=rows, cols=cols, dtype=dtype),
            case(tensors=min(tensors, 8), rows=-(-rows // 64), cols=cols),
        )
        for name, tensors, rows, cols, dtype in [
            ("Llama-3-8B query and output projections", 2, 4096, 4096, "f32"),
            ("GPT-2 attention matrices, 12 layers", 48, 768, 768, "bf16"),
            ("LoRA adapters of rank 16, 32 layers", 128, 16, 4096, "f32"),
        ]
    ]
