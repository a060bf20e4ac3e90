"""Scaled fp8 matrix multiplication: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored, wide
from kernelgauge.references.matmul_fp8 import SCALE_BLOCK, matmul_fp8, spread

FP8 = ("e4m3", "e5m2")
_ALL = 1 << 62
# How many elements share a scale: along M, along K and along N.
_SCALING = {
    "tensor": (_ALL, _ALL, _ALL),
    "row": (1, _ALL, 1),
    "token": (1, _ALL, _ALL),
    "block": (1, SCALE_BLOCK, SCALE_BLOCK),
    "block_a": (SCALE_BLOCK, SCALE_BLOCK, 1),
    "strip": (1, SCALE_BLOCK, 1),
}


@dataclass(frozen=True, kw_only=True)
class MatmulFp8(kg.Case):
    """The defaults are what cuBLAS wants: multiples of 16, and both operands dense along K."""

    m: int = 32
    n: int = 48
    k: int = 160
    a_dtype: str = "e4m3"
    b_dtype: str = "e4m3"
    out_dtype: str = "f32"
    scaling: str = "tensor"
    out_scale: float = 1.0
    data: str = "normal"
    a: str = "contiguous"
    b: str = "transposed"
    a_scale: str = "contiguous"
    b_scale: str = "contiguous"
    out: str = "contiguous"

    def valid(self) -> bool:
        return self.out_scale > 0 and (
            self.out_dtype in FP8 or (self.out_scale == 1 and self.data != "saturating")
        )

    def work(self) -> kg.Work:
        result = self.m * self.n * kg.DTYPES[self.out_dtype].itemsize
        return kg.Work((self.m + self.n) * self.k + result, 2 * self.m * self.n * self.k, "e4m3")

    def elements(self) -> int:
        return (self.m + self.n) * self.k + self.m * self.n


def _factor(rng: Generator, shape: tuple[int, int], dtype: str, data: str) -> kg.Array:
    """Rows along K, with values of about 1, or for "positive" and "codes", of any size."""
    if data == "exact":
        return draw.integers(rng, shape, dtype, -2, 3)
    if data == "positive":
        return draw.uniform(rng, shape, dtype, 0, FLOATS[dtype].largest)
    if data == "codes":
        every = np.arange(256, dtype=np.uint8).view(kg.DTYPES[dtype])
        return rng.choice(every[np.isfinite(wide(every))], shape)
    return draw.normal(rng, shape, dtype)


def _scales(rng: Generator, shape: tuple[int, int], size: float, data: str) -> kg.Array:
    if data == "exact":
        return stored(2.0 ** rng.choice([-2, -1, 1], shape), "f32")
    return stored(size * 2.0 ** rng.uniform(-1.5, 1.5, shape), "f32")


def inputs(case: MatmulFp8, rng: Generator) -> kg.Call:
    a = _factor(rng, (case.m, case.k), case.a_dtype, case.data)
    b = _factor(rng, (case.n, case.k), case.b_dtype, case.data)
    if case.data in ("needle", "codes"):  # with one term in each sum, every code of b shows
        a = stored(
            draw.plant(rng, np.zeros(a.shape), np.array([-2.5, 1.25]), every=1), case.a_dtype
        )
    elif case.data == "nan":
        a = draw.plant(rng, a, draw.non_finite(case.a_dtype)[:1], every=3)
    elif case.data == "nan_b":
        b = draw.plant(rng, b, draw.non_finite(case.b_dtype)[:1], every=3)

    # The scales bring the results into the output's range, or for "saturating", around its end.
    size = 1 / math.sqrt(max(case.k, 1))
    if case.data == "positive":
        size = 8 * size**2 / FLOATS[case.a_dtype].largest / FLOATS[case.b_dtype].largest
    elif case.data == "codes":
        size = 0.05
    elif case.data == "saturating":
        size *= FLOATS[case.out_dtype].largest / case.out_scale
    sides = zip((case.m, case.k, case.n), _SCALING[case.scaling], strict=True)
    down, along, across = (max(-(-length // run), 1) for length, run in sides)
    a_scale = _scales(rng, (down, along), 7 * math.sqrt(size), case.data)
    b_scale = _scales(rng, (along, across), math.sqrt(size) / 7, case.data)
    arguments = {
        "a": kg.Tensor(a, case.a),
        "b": kg.Tensor(b.T, case.b, axis=-1),
        "a_scale": kg.Tensor(a_scale, case.a_scale),
        "b_scale": kg.Tensor(b_scale, case.b_scale),
        "out_dtype": case.out_dtype,
        "out_scale": None if case.out_scale == 1 else case.out_scale,
    }
    return kg.Call(arguments, kg.Output((case.m, case.n), case.out_dtype, case.out))


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    arguments = call.values()
    a, b, a_scale, b_scale = (arguments[name] for name in op.operands)
    rows, columns = kg.some_of(rng, len(a), 48), kg.some_of(rng, b.shape[1], 256)

    def picked(scale: kg.Array, length: int, entries: kg.Array) -> kg.Array:
        shape = (length, scale.shape[1])
        return np.asarray(np.broadcast_to(spread(scale, shape), shape)[entries])

    arguments |= {"a": a[rows], "a_scale": picked(a_scale, len(a), rows)}
    arguments |= {"b": b[:, columns], "b_scale": picked(b_scale.T, b.shape[1], columns).T}
    return kg.Sample({"out": np.ix_(rows, columns)}, lambda: op.reference(**arguments))


DATA = ("normal", "exact", "needle", "positive", "codes", "nan", "saturating")
SHARP = ("exact", "needle", "normal")
PAIRS = [(a, b) for a in FP8 for b in FP8]
BLOCKWISE = ("block", "block_a", "strip")
SHAPES = ("m", "n", "k")

QUICK = [
    kg.Matrix(
        "dtypes, scalings and kinds of data",
        {("a_dtype", "b_dtype"): PAIRS, "scaling": list(_SCALING), "data": DATA[:-1]}
        | {"out_dtype": draw.FLOAT_DTYPES, SHAPES: [(16, 32, 128), (5, 144, 272)]},
    ),
    kg.Matrix(
        "fp8 results, with and without their scale",
        {"out_dtype": FP8, "out_scale": (1.0, 0.5, 2.7), "data": DATA[:-1], "a_dtype": FP8}
        | {"scaling": ("tensor", "row", "block"), SHAPES: [(32, 48, 160), (3, 16, 1024)]},
        triples=[("out_dtype", "out_scale", "scaling")],
    ),
    kg.Matrix(
        "fp8 results past the end of their range",
        {"data": "saturating", "out_dtype": FP8, "out_scale": (1.0, 2.7), "m": (4, 80)},
    ),
    kg.Matrix(
        "several blocks of scales each way, stored by rows or by columns",
        {"scaling": BLOCKWISE, SHAPES: [(256, 256, 512), (132, 272, 400), (4, 384, 1024)]}
        | {"a_scale": ("contiguous", "transposed"), "b_scale": ("contiguous", "transposed")}
        | {"out_dtype": ("f32", "bf16"), "data": SHARP},
        triples=[("scaling", "a_scale", "b_scale")],
    ),
    *(
        kg.Matrix(
            f"tails along {axis.upper()}",
            {axis: draw.TAILS, "scaling": list(_SCALING), "data": SHARP},
            pairwise=False,
        )
        for axis in SHAPES
    ),
    kg.Matrix(
        "decode: few tokens, on either side",
        {("m", "n"): [(1, 160), (2, 48), (7, 272), (150, 1), (33, 8)], "k": (64, 1040)}
        | {"scaling": ("tensor", "row", "block"), "data": SHARP},
    ),
    kg.Matrix(
        "long sums, which outgrow the 14 bits of fp8 tensor cores",
        {"k": (3584, 4096, 14336), "m": (2, 16), "n": 16, "scaling": ("tensor", "row", "block")}
        | {"data": ("positive", "exact", "needle")},
    ),
    kg.Matrix(
        "a sum so long that even gentle truncation shows",
        {"k": 65536, "m": 2, "n": 16, "data": "positive"},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {operand}",
            {operand: kg.OUTPUT_LAYOUTS if operand == "out" else kg.LAYOUTS}
            | {("scaling", "out_dtype", "m"): [("row", "f16", 32), ("block", "e4m3", 5)], "n": 144},
        )
        for operand in ("a", "b", "a_scale", "b_scale", "out")
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {SHAPES: [(65537, 2, 2), (1, 65536, 16)], "scaling": "row"},
    ),
    kg.Matrix("empty operands", {SHAPES: [(5, 16, 0), (0, 16, 16), (5, 0, 16)]}),
    kg.Matrix(
        "more of the widest tiles than a GPU has multiprocessors",
        {"m": 8500, "n": 272, "k": 272, "scaling": ("row", "block"), "out_dtype": "bf16"},
    ),
    kg.Matrix("NaN in b", {"data": "nan_b", "b_dtype": FP8}),
]
FULL = [
    kg.Matrix(
        "all axes together",
        {"m": (1, 8, 9, 64, 129, 200), "n": (16, 17, 64, 144, 384), "k": (16, 127, 256, 656)}
        | {("a_dtype", "b_dtype"): PAIRS, "scaling": list(_SCALING), "data": DATA}
        | {"out_dtype": (*draw.FLOAT_DTYPES, *FP8), "out_scale": (1.0, 0.5)},
    ),
    kg.Matrix(
        "model-sized",
        {SHAPES: [(520, 1024, 3584), (1024, 1168, 512)], "scaling": list(_SCALING)}
        | {"out_dtype": ("f32", "bf16"), "data": ("exact", "positive"), "a_dtype": FP8},
    ),
    kg.Matrix(
        "enough of the widest tiles to fill a GPU",
        {"m": 1100, "n": 2064, "k": 656, "scaling": ("tensor", "row"), "out_dtype": "bf16"},
    ),
]
HUGE = [
    kg.Matrix(
        f"offsets past 32 bits in {operand}", {operand: ("far31", "far32"), "out_dtype": "f16"}
    )
    for operand in ("a", "b", "out")
]


def _benchmark(name: str, m: int, n: int, k: int, **axes: Any) -> kg.Benchmark[MatmulFp8]:
    case = MatmulFp8(m=m, n=n, k=k, out_dtype="bf16", **axes)
    return kg.Benchmark(name, case, replace(case, m=min(m, 64), n=n // 16, k=k // 8))


OP = kg.Op(
    reference=matmul_fp8,
    case=MatmulFp8,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        _benchmark("Llama-3-8B output projection, prefill", 4096, 4096, 4096),
        _benchmark("Llama-3-8B up projection, per-row scales", 2048, 14336, 4096, scaling="row"),
        _benchmark("Llama-3-8B down projection, 16 tokens", 16, 4096, 14336),
        _benchmark(
            "DeepSeek-V3 down projection, block scales",
            *(4096, 7168, 2048),
            scaling="block",
            a_scale="transposed",
            b_scale="transposed",
        ),
    ],
    main=("a", "b"),
    sample=sample,
)
