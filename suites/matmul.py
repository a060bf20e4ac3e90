"""Matrix multiplication: its cases, its inputs and its benchmarks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored, wide
from kernelgauge.references.matmul import matmul
from kernelgauge.suites import _repeats

# The batch axes of a and of b, given the sizes of the outer and the inner one.
_BATCHING: dict[str, Callable[[int, int], tuple[tuple[int, ...], tuple[int, ...]]]] = {
    "none": lambda outer, inner: ((), ()),
    "one": lambda outer, inner: ((inner,), (inner,)),
    "two": lambda outer, inner: ((outer, inner), (outer, inner)),
    "shared_a": lambda outer, inner: ((), (outer, inner)),
    "shared_b": lambda outer, inner: ((inner,), ()),
    "outer_a": lambda outer, inner: ((1, inner), (outer, inner)),
    "inner_b": lambda outer, inner: ((outer, inner), (outer, 1)),
    "crossed": lambda outer, inner: ((outer, 1), (1, inner)),
}


@dataclass(frozen=True, kw_only=True)
class Matmul(kg.Case):
    """`ratio` above 1 is a grouped repeat: that many of b's entries share each one of a's."""

    m: int = 19
    n: int = 12
    k: int = 48
    dtype: str = "f16"
    data: str = "normal"
    batching: str = "none"
    outer: int = 2
    inner: int = 3
    ratio: int = 1
    out_dtype: str = "same"
    a: str = "contiguous"
    b: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    @property
    def shapes(self) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
        of_a, of_b = _BATCHING[self.batching](self.outer, self.inner)
        batch = np.broadcast_shapes(of_a, of_b)
        if self.ratio > 1:
            of_b, batch = ((*axes[:-1], axes[-1] * self.ratio) for axes in (of_b, batch))
        return (*of_a, self.m, self.k), (*of_b, self.k, self.n), (*batch, self.m, self.n)

    def valid(self) -> bool:
        return (
            min(self.outer, self.inner, self.ratio) > 0
            and (self.ratio == 1 or self.batching in ("one", "two", "outer_a"))
            and (self.batching != "none" or (self.outer, self.inner) == (2, 3))
            and self.out_dtype != self.dtype
            and (self.repeat == 1 or self.can_repeat())
        )

    def can_repeat(self) -> bool:
        """Only a and the output are repeated, so b must have no batch axis to match theirs."""
        a, b, out = self.shapes
        out_dtype = self.dtype if self.out_dtype == "same" else self.out_dtype
        return (
            len(b) == 2
            and _repeats.fits(self.repeat, a, self.dtype, self.a)
            and _repeats.fits(self.repeat, out, out_dtype, self.out)
        )

    def work(self) -> kg.Work:
        sizes = [math.prod(shape) for shape in self.shapes]
        return kg.Work(
            sum(sizes) * kg.DTYPES[self.dtype].itemsize, 2 * sizes[2] * self.k, self.dtype
        )


def factors(
    rng: Generator, a_shape: tuple[int, ...], b_shape: tuple[int, ...], dtype: str, data: str
) -> tuple[kg.Array, kg.Array]:
    count, number = max(a_shape[-1], 1), FLOATS[dtype]
    if data == "exact":
        # As wide as keeps the sums exact in f32 and finite in f16, so that they outgrow the bits
        # of a narrower accumulator, and many of them are ties at the output.
        top = int(np.clip(math.sqrt((60000 if dtype == "f16" else 2**23) / count), 1, 60))
        low = -max(top // 3, 1)
        a, b = (draw.integers(rng, shape, dtype, low, top) for shape in (a_shape, b_shape))
        return a, b
    if data == "positive":
        high = min(1.0, math.sqrt(60000 / count))
        a, b = (draw.uniform(rng, shape, dtype, 0, high) for shape in (a_shape, b_shape))
        return a, b
    a, b = draw.normal(rng, a_shape, dtype), draw.normal(rng, b_shape, dtype)
    if data == "needle":
        a = draw.plant(rng, np.zeros(a_shape), np.array([-2.7, 1.3]), every=1)
    elif data == "large":
        # Two products past 65504 cancel, and the result is finite.
        a, b = wide(a) * 16, wide(b) * min(16, 256 / math.sqrt(count))
        if count > 1:
            a[..., 0], a[..., -1], b[..., 0, :], b[..., -1, :] = 300.0, -300.0, 300.0, 300.0
    elif data == "overflow":  # results on both sides of f16's largest
        a, b = wide(a) * 256, wide(b) * 256 / math.sqrt(count)
    elif data == "tiny":  # in f16, a is subnormal and so are many results
        a = wide(a) * 2.0**-17
    elif data == "extreme":
        # One huge term in a row, times a factor below 1, so that no f32 sum overflows.
        ends = np.concatenate(
            [draw.finite_specials(dtype)[[0, 5]], stored([number.largest / 2], dtype)]
        )
        a, b = draw.plant(rng, a, ends), draw.uniform(rng, b_shape, dtype, -1.0, 1.0)
    elif data == "nan":
        a = draw.plant(rng, a, draw.non_finite(dtype))
    elif data == "nan_b":
        b = draw.plant(rng, b.swapaxes(-1, -2), draw.non_finite(dtype)).swapaxes(-1, -2)
        b[..., -1:, :1] = np.inf  # NaN if a tail reads it again and multiplies it by zero
    return stored(a, dtype), stored(b, dtype)


def inputs(case: Matmul, rng: Generator) -> kg.Call:
    a_shape, b_shape, shape = case.shapes
    a, b = factors(rng, a_shape, b_shape, case.dtype, case.data)
    out_dtype = None if case.out_dtype == "same" else case.out_dtype
    arguments = {
        "a": kg.Tensor(a, case.a, repeat=case.repeat),
        # Never along K, where a stride of 0 would turn the sum into a single product.
        "b": kg.Tensor(b, case.b, axis=0 if b.ndim > 2 else -1),
        "grouped": case.ratio > 1,
        "out_dtype": out_dtype,
    }
    return kg.Call(
        arguments, kg.Output(shape, out_dtype or case.dtype, case.out, repeat=case.repeat)
    )


DATA = ("normal", "exact", "needle", "positive", "large", "overflow", "tiny", "extreme", "nan")
SHARP = ("exact", "needle", "normal")
DTYPES = draw.FLOAT_DTYPES
MAT_VEC = range(1, 10)
# Activations are stored a token at a time, so b is as often transposed as not.
USUAL = ("contiguous", "transposed")

QUICK = [
    kg.Matrix(
        "every mat-vec width, and the first mat-mat one",
        {"n": MAT_VEC, "k": (7, 64, 129, 520, 2056), "m": (1, 17, 64), "dtype": DTYPES}
        | {"b": USUAL, "a": USUAL, "data": SHARP},
        triples=[("n", "dtype", "b")],
    ),
    kg.Matrix(
        "tails along K",
        {"k": (2, 3, *draw.TAILS), "n": (1, 4, 24), "data": SHARP, "dtype": DTYPES, "b": USUAL},
    ),
    kg.Matrix(
        "tails along M",
        {"m": draw.TAILS, "n": (1, 6, 40), "k": (40, 67), "dtype": DTYPES, "a": USUAL},
    ),
    kg.Matrix(
        "tails along N",
        {"n": draw.TAILS[4:], "m": (1, 130), "k": (32, 77), "dtype": DTYPES, "b": USUAL},
    ),
    kg.Matrix(
        "every kind of data, on every path",
        {"data": DATA, "dtype": DTYPES, "b": USUAL}
        | {("m", "n", "k"): [(33, 1, 264), (18, 5, 3), (40, 8, 1031), (72, 40, 136)]},
        triples=[("data", "dtype", ("m", "n", "k"))],
    ),
    kg.Matrix(
        "NaN and infinity in b",
        {"data": "nan_b", "dtype": DTYPES, ("n", "k"): [(8, 67), (40, 136)], "b": USUAL},
    ),
    kg.Matrix(
        "long sums, split among blocks",
        {"k": (1023, 1024, 1025, 3584, 4097, 14336, 32771), "n": (1, 3, 16), "m": (2, 12)}
        | {"data": ("exact", "needle", "positive", "normal"), "dtype": DTYPES, "b": USUAL},
    ),
    kg.Matrix(
        "attention scores over a KV cache: large M, small K, permuted",
        {"m": (1056, 1057), "k": (128, 129), "n": (1, 2), "a": "permuted", "b": "permuted"}
        | {"batching": "two", "outer": (1, 2), "inner": 2, "ratio": (1, 4), "dtype": DTYPES},
    ),
    kg.Matrix(
        "attention values over a KV cache: small M, large K, a strided view",
        {"m": (128, 129), "k": (1056, 1057), "n": 1, "a": ("padded", "padodd", "transposed")}
        | {"batching": "two", "outer": (1, 2), "inner": 2, "ratio": (1, 4), "dtype": DTYPES},
    ),
    kg.Matrix(
        "strides and alignment",
        {"a": kg.LAYOUTS, "b": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS, "dtype": DTYPES, "data": DATA}
        | {("m", "n", "k"): [(24, 1, 64), (9, 4, 136), (40, 24, 72), (33, 17, 35), (1, 16, 32)]}
        | {"batching": ("none", "two")},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {operand} alone",
            {operand: kg.OUTPUT_LAYOUTS if operand == "out" else kg.LAYOUTS, "dtype": DTYPES}
            | {("m", "n", "k"): [(32, 1, 128), (16, 8, 64), (64, 32, 64)]},
        )
        for operand in ("a", "b", "out")
    ),
    kg.Matrix(
        "batch broadcast and grouped repeat",
        {"batching": list(_BATCHING)[1:], "ratio": (1, 2, 3, 7), "n": (1, 8, 20), "dtype": DTYPES}
        | {
            ("outer", "inner"): [(2, 3), (3, 1), (1, 5)],
            "a": ("contiguous", "permuted", "stride0"),
        },
    ),
    kg.Matrix(
        "an output dtype apart from the input's",
        {"out_dtype": DTYPES, "dtype": DTYPES, "n": (1, 7, 33), "k": (50, 1024)}
        | {"data": ("exact", "overflow", "normal")},
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {("m", "n", "k"): [(65537, 1, 3), (65536, 9, 2), (1, 65537, 3), (2, 65535, 2)]},
    ),
    kg.Matrix(
        "a batch past a grid dimension",
        {"batching": "one", "inner": (65536, 65537), "m": 1, "k": 2, "n": (1, 9)},
        pairwise=False,
    ),
    kg.Matrix(
        "empty operands",
        {("m", "n", "k"): [(5, 3, 0), (40, 20, 0), (0, 3, 8), (5, 0, 8)], "dtype": ("f16", "f32")},
    ),
    kg.Matrix(
        "several whole tiles each way",
        {("m", "n", "k"): [(256, 256, 256), (264, 392, 328)], "dtype": DTYPES, "b": USUAL}
        | {"a": USUAL},
    ),
    kg.Matrix(
        "more of the widest tiles than a GPU has multiprocessors",
        {"m": 8500, "n": 264, "k": 136, "b": "transposed"},
    ),
]

FULL = [
    kg.Matrix(
        "tails on all axes together",
        {"m": draw.TAILS[:-2], "k": draw.TAILS, "n": (*MAT_VEC, 16, 17, 65), "dtype": DTYPES}
        | {"data": DATA, "a": USUAL, "b": USUAL},
    ),
    kg.Matrix(
        "model-sized",
        {("m", "k"): [(1024, 3584), (2880, 1056), (640, 4104)], "n": (1, 8, 9, 520), "b": USUAL}
        | {"dtype": DTYPES, "data": ("exact", "positive")},
    ),
]

HUGE = [
    *(
        kg.Matrix(
            f"offsets past 32 bits in {operand}",
            {operand: ("far31", "far32"), "n": (1, 24), "batching": ("none", "one")},
        )
        for operand in ("a", "b", "out")
    ),
    kg.Matrix(
        "more than 2^31 and 2^32 elements",
        {"m": 1021, "k": 1024, "n": (8, 16), "repeat": (2055, 4109)},
        pairwise=False,
    ),
]


def _benchmark(name: str, m: int, n: int, k: int, **axes: Any) -> kg.Benchmark[Matmul]:
    case = Matmul(m=m, n=n, k=k, b="transposed", **axes)
    small = Matmul(m=m // 16, n=min(n, 128), k=k // 8, dtype="f32", b="transposed")
    return kg.Benchmark(name, case, small, "n" if n < 10 else None)


OP = kg.Op(
    reference=matmul,
    case=Matmul,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        *(_benchmark("Llama-3-8B down projection", 4096, n, 14336) for n in MAT_VEC),
        _benchmark("Llama-3-8B output projection, prefill", 4096, 4096, 4096),
        _benchmark("Qwen2.5-7B up projection, prefill", 18944, 1024, 3584, dtype="bf16"),
    ],
    sample=kg.sample_rows("a", axis=-2),
)
