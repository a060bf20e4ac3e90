"""Row sums: their cases, their inputs and their benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored
from kernelgauge.references.rowsum import rowsum
from kernelgauge.suites import _repeats, _rows


@dataclass(frozen=True, kw_only=True)
class RowSum(_rows.Rows):
    def valid(self) -> bool:
        return (
            min(self.shape[:-1]) > 0
            and self.cols >= 0
            and self.can_repeat(self.x)
            and _repeats.fits(self.repeat, self.shape[:-1], "f32", self.out)
        )

    def work(self) -> kg.Work:
        sums = 4 * self.batch * self.heads * self.rows
        return kg.Work(self.size * kg.DTYPES[self.dtype].itemsize + sums, self.size)

    def elements(self) -> int:
        return self.size + self.batch * self.heads * self.rows


def terms(case: RowSum, rng: Generator) -> kg.Array:
    shape, dtype, number = case.shape, case.dtype, FLOATS[case.dtype]
    if case.data == "exact":  # no term is zero, so any that is dropped or doubled shows
        return draw.integers(rng, shape, dtype, 1, 7)
    if case.data == "large":  # the sum overflows f16, and stalls in any narrow accumulator
        largest = min(number.largest, 1e30)
        return draw.uniform(rng, shape, dtype, largest / 4, largest)
    if case.data == "tiny":  # subnormal, except where that would be subnormal in f32 too
        least = max(number.smallest_normal, 1e-30)
        return draw.uniform(rng, shape, dtype, least / 4, least)
    if case.data == "binades":  # every exponent, and in fp8 every finite code
        low, high = max(number.smallest_subnormal, 1e-9), min(number.largest, 1e9)
        sizes = np.exp(rng.uniform(np.log(low), np.log(high), shape))
        return stored(sizes * draw.signs(rng, shape), dtype)
    x = draw.normal(rng, shape, dtype, mean=0.1)
    return draw.plant(rng, x, draw.non_finite(dtype)) if case.data == "nan" else x


def inputs(case: RowSum, rng: Generator) -> kg.Call:
    x = kg.Tensor(terms(case, rng), case.x, repeat=case.repeat)
    return kg.Call({"x": x}, kg.Output(case.shape[:-1], "f32", case.out, repeat=case.repeat))


DTYPES = ("e4m3", "f16", "e5m2", "bf16", "f32")
DATA = ("normal", "exact", "large", "tiny", "binades", "nan")

QUICK = [
    _rows.tails(("exact", "normal"), DTYPES),
    kg.Matrix(
        "every kind of data in every dtype",
        {"data": DATA, "dtype": DTYPES, "cols": (1, 3, 37, 128, 1000), "rows": (7, 33)},
    ),
    kg.Matrix(
        "long sums, which may be split",
        {
            "cols": (4096, 8193, 65537, 200000),
            "data": ("exact", "large", "nan"),
            "dtype": DTYPES,
            "rows": (1, 3),
        },
    ),
    kg.Matrix("rows with no elements", {"cols": 0, "dtype": DTYPES}),
    *_rows.grid_limits(DTYPES),
    *_rows.strides({"x": kg.LAYOUTS, "out": (*_rows.VECTOR_LAYOUTS, "transposed")}, DTYPES),
]


def _benchmark(name: str, rows: int, cols: int, dtype: str) -> kg.Benchmark[RowSum]:
    small = RowSum(rows=max(rows // 128, 1), cols=cols, dtype=dtype)
    return kg.Benchmark(name, RowSum(rows=rows, cols=cols, dtype=dtype), small)


OP = kg.Op(
    reference=rowsum,
    case=RowSum,
    inputs=inputs,
    quick=QUICK,
    full=_rows.crossed(DATA, DTYPES),
    huge=[_rows.far_offsets("x", dtype="e4m3"), _rows.billions("e4m3")],
    benchmarks=[
        _benchmark("fp8 attention weights, 4096 keys", 32768, 4096, "e4m3"),
        _benchmark("fp8 attention tiles, 128 keys", 1048576, 128, "e4m3"),
        _benchmark("e5m2 gradients, Llama-3-8B feed-forward", 8192, 14336, "e5m2"),
        _benchmark("f16 attention weights, 4096 keys", 16384, 4096, "f16"),
    ],
    sample=kg.sample_rows("x"),
)
