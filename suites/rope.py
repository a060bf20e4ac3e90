"""Rotary position embedding: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored, wide
from kernelgauge.references.rope import rope
from kernelgauge.suites import _repeats


@dataclass(frozen=True, kw_only=True)
class Rope(kg.Case):
    """`kept` of the head's `size` elements are copied rather than rotated."""

    batch: int = 2
    heads: int = 3
    tokens: int = 5
    size: int = 64
    kept: int = 0
    interleaved: bool = False
    dtype: str = "f16"
    data: str = "normal"
    x: str = "contiguous"
    cos: str = "contiguous"
    sin: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.batch, self.heads, self.tokens, self.size)

    def valid(self) -> bool:
        rotated = self.size - self.kept
        return (
            min(*self.shape, rotated) > 0
            and self.kept >= 0
            and rotated % 2 == 0
            and _repeats.fits(self.repeat, self.shape, self.dtype, self.x, self.out)
        )

    def work(self) -> kg.Work:
        count = self.batch * self.heads * self.tokens * self.size
        tables = 4 * self.tokens * (self.size - self.kept)
        return kg.Work(2 * count * kg.DTYPES[self.dtype].itemsize + tables, 3 * count)


def _vectors(rng: Generator, shape: tuple[int, ...], dtype: str, data: str) -> kg.Array:
    x = draw.normal(rng, shape, dtype)
    if data == "exact":
        return draw.integers(rng, shape, dtype, -60, 60)
    if data == "needle":
        return stored(draw.plant(rng, np.zeros(shape), np.array([-2.7, 1.3]), every=1), dtype)
    if data == "large":  # in f16, some results overflow and the rest must not
        return draw.uniform(rng, shape, dtype, 30000.0, 65000.0)
    if data == "tiny":  # the last vector is ordinary, to judge a kernel that declares flushing
        tiny = stored(wide(x) * 64 * FLOATS[dtype].smallest_subnormal, dtype)
        tiny.reshape(-1, shape[-1])[1:][-1:] = x[-1, -1, -1]
        return tiny
    if data == "extreme":  # half the largest, which no rotation takes out of range
        return draw.plant(rng, x, stored(wide(draw.finite_specials(dtype)) / 2, dtype), every=1)
    return draw.plant(rng, x, draw.non_finite(dtype)) if data == "nan" else x


def inputs(case: Rope, rng: Generator) -> kg.Call:
    x = kg.Tensor(_vectors(rng, case.shape, case.dtype, case.data), case.x, repeat=case.repeat)
    # Any angles at all, since a model's slowest ones barely turn. The amplitude is YaRN's.
    angles = rng.uniform(-np.pi, np.pi, (case.tokens, (case.size - case.kept) // 2))
    tables = [1.14 * np.cos(angles), 1.14 * np.sin(angles)]
    if case.data == "exact":  # eighths, so that results are exact in f32 and often ties below it
        tables = [np.rint(8 * table) / 8 for table in tables]
    cos, sin = (stored(table, "f32") for table in tables)
    arguments = {"x": x, "cos": kg.Tensor(cos, case.cos), "sin": kg.Tensor(sin, case.sin)}
    return kg.Call({**arguments, "interleaved": case.interleaved}, x.like(case.out))


DATA = ("normal", "exact", "needle", "large", "tiny", "extreme", "nan")
DTYPES = draw.FLOAT_DTYPES
PAIRING = (False, True)
HEAD = ("size", "kept")
WHOLE = [(size, 0) for size in (2, 6, 16, 40, 64, 72, 80, 96, 128, 130, 256, 512)]
PARTIAL = [(80, 60), (80, 48), (128, 64), (128, 108), (192, 128), (33, 1), (64, 62)]

QUICK = [
    kg.Matrix(
        "head sizes and partial rotation",
        {HEAD: WHOLE + PARTIAL, "interleaved": PAIRING, "dtype": DTYPES, "data": DATA},
        triples=[(HEAD, "interleaved", "dtype")],
    ),
    kg.Matrix(
        "tails along tokens, heads and batches",
        {"tokens": draw.TAILS[:-2], "heads": (1, 7), "batch": (1, 3), "interleaved": PAIRING}
        | {"size": 16, "dtype": DTYPES},
    ),
    kg.Matrix(
        "views of x and of the output",
        {"x": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS, HEAD: [(64, 0), (80, 48), (10, 4)]}
        | {"interleaved": PAIRING, "dtype": DTYPES, "tokens": (1, 6), "data": DATA},
    ),
    *(
        kg.Matrix(
            f"views of {table} alone",
            {table: kg.LAYOUTS, "interleaved": PAIRING, "tokens": (1, 5), "dtype": ("f16", "f32")},
        )
        for table in ("cos", "sin")
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {("batch", "heads", "tokens"): [(65537, 1, 1), (1, 65536, 1), (1, 1, 65537)]}
        | {"size": 4, "interleaved": PAIRING},
        pairwise=False,
    ),
    kg.Matrix(
        "x or the output misaligned alone",
        {("x", "out"): [("offset1", "contiguous"), ("contiguous", "offset1")], "dtype": DTYPES},
    ),
]
FULL = [
    kg.Matrix(
        "every view with every head",
        {HEAD: WHOLE + PARTIAL, "x": kg.LAYOUTS, "cos": kg.LAYOUTS, "sin": kg.LAYOUTS}
        | {"out": kg.OUTPUT_LAYOUTS, "interleaved": PAIRING, "dtype": DTYPES, "heads": (1, 28)},
    ),
    kg.Matrix(
        "more than 65535 workgroups of 256 pairs",
        {"batch": 1, "heads": 1, "tokens": 8191, "size": 128, "repeat": 33, "interleaved": PAIRING},
    ),
]
HUGE = [
    kg.Matrix(
        "offsets past 32 bits",
        {("x", "out"): [("far31", "contiguous"), ("far32", "contiguous"), ("padded", "far32")]}
        | {"batch": 3, "interleaved": PAIRING},
    ),
    kg.Matrix(
        "more than 2^31 and 2^32 elements",
        {"batch": 1, "heads": 8, "tokens": 1021, "size": 128, "repeat": (2055, 4109)},
    ),
]


def _benchmark(name: str, **axes: Any) -> kg.Benchmark[Rope]:
    case = Rope(size=128, x="permuted", out="permuted", **axes)
    return kg.Benchmark(name, case, replace(case, batch=1, tokens=max(case.tokens // 32, 1)))


OP = kg.Op(
    reference=rope,
    case=Rope,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        _benchmark("Llama-3-8B prefill", batch=1, heads=32, tokens=8192),
        _benchmark("Qwen2.5-7B decode, batch 64", batch=64, heads=28, tokens=1),
        _benchmark("GLM-4 prefill", batch=1, heads=32, tokens=4096, kept=64, interleaved=True),
    ],
    main=("x",),
    sample=kg.sample_rows("x", axis=1),
)
