"""FP4 matrix multiplication: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references import fp4
from kernelgauge.references.matmul_fp4 import matmul_fp4

_NAN_SCALE = 0xFF
_ORDERS = {"any": None, "swapped": True, "unswapped": False}


@dataclass(frozen=True, kw_only=True)
class MatmulFp4(kg.Case):
    """`k` is rounded up to whole runs of one scale. `scales` is the layout of both."""

    m: int = 5
    n: int = 40
    k: int = 128
    format: str = "nvfp4"
    swizzled: bool = False
    order: str = "any"
    out_dtype: str = "f32"
    data: str = "normal"
    a: str = "contiguous"
    b: str = "contiguous"
    scales: str = "contiguous"
    out: str = "contiguous"

    @property
    def depth(self) -> int:
        return self.k + -self.k % fp4.RUN[self.format]

    def valid(self) -> bool:
        return not self.swizzled or self.scales == "contiguous"

    def work(self) -> kg.Work:
        row = self.depth // 2 + self.depth // fp4.RUN[self.format]
        result = self.m * self.n * kg.DTYPES[self.out_dtype].itemsize
        return kg.Work((self.m + self.n) * row + result, 2 * self.m * self.n * self.depth, "bf16")

    def elements(self) -> int:
        return (self.m + self.n) * self.depth + self.m * self.n


def _pairs(rng: Generator, rows: int, depth: int, data: str) -> kg.Array:
    if data == "needle":
        codes = np.zeros((rows, depth), np.uint8)
        return fp4.pack_pairs(draw.plant(rng, codes, np.array([3, 7, 13], np.uint8), every=1))
    pairs = draw.integers(rng, (rows, depth // 2), "u8", 0, 255)
    return pairs & 0x77 if data == "positive" else pairs


def _scales(rng: Generator, rows: int, case: MatmulFp4) -> kg.Array:
    shape = (rows, case.depth // fp4.RUN[case.format])
    if case.data == "exact":
        return fp4.scale_codes(2.0 ** rng.integers(-1, 2, shape), case.format)
    ends = {"positive": (64.0, 448.0), "wide": (0.0, 448.0)}.get(case.data, (0.25, 4.0))
    if case.format == "mxfp4" and case.data == "wide":  # far past f16 on both sides
        ends = (2.0**-40, 2.0**20)
    low, high = map(int, fp4.scale_codes(np.array(ends), case.format))
    if case.data != "wide":
        return draw.integers(rng, shape, "u8", low, high)
    # A row's scales are close together, so that the large ones do not hide the small.
    return (rng.integers(low, high - 1, (rows, 1)) + rng.integers(0, 3, shape)).astype(np.uint8)


def inputs(case: MatmulFp4, rng: Generator) -> kg.Call:
    a = _pairs(rng, case.m, case.depth, case.data)
    b = _pairs(rng, case.n, case.depth, "normal" if case.data == "needle" else case.data)
    arguments: dict[str, Any] = {
        "a": kg.Tensor(a, case.a, format=case.format),
        "b": kg.Tensor(b, case.b, format=case.format),
    }
    for name, rows in (("a_scale", case.m), ("b_scale", case.n)):
        scales = _scales(rng, rows, case)
        if case.swizzled:
            scales = fp4.swizzle(scales, _NAN_SCALE)
        arguments[name] = kg.Tensor(scales, case.scales)
    # As in a model, alpha brings sums that would overflow f16 back into its range.
    terms = max(case.depth, 1)
    sizes = {"positive": 1e-4 / terms, "wide": 1e-4 / math.sqrt(terms)}
    alpha = 0.125 if case.data == "exact" else 0.37 * sizes.get(case.data, 1.0)
    arguments |= {"format": case.format, "alpha": alpha, "out_dtype": case.out_dtype}
    arguments |= {"swizzled": case.swizzled, "swap_ab": _ORDERS[case.order]}
    return kg.Call(arguments, kg.Output((case.m, case.n), case.out_dtype, case.out))


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    arguments, picks = call.values(), []
    for name in "ab":
        data, scales = arguments[name], arguments[f"{name}_scale"]
        if arguments["swizzled"]:
            runs = 2 * data.shape[1] // fp4.RUN[arguments["format"]]
            scales = scales[fp4.swizzled_places(len(data), runs)]
        picks.append(kg.some_of(rng, len(data), 96))
        arguments |= {name: data[picks[-1]], f"{name}_scale": scales[picks[-1]]}
    arguments["swizzled"] = False
    return kg.Sample({"out": np.ix_(*picks)}, lambda: op.reference(**arguments))


DATA = ("normal", "exact", "needle", "positive", "wide")
SHARP = DATA[:3]
KINDS = {"format": tuple(fp4.RUN), "swizzled": (False, True)}
# A row's bytes stay together.
LAYOUTS = tuple(name for name in kg.LAYOUTS if name not in ("permuted", "transposed", "step2"))
SHAPES = ("m", "n", "k")

QUICK = [
    kg.Matrix(
        "formats, scale layouts and kinds of data",
        KINDS
        | {"data": DATA, "out_dtype": draw.FLOAT_DTYPES}
        | {SHAPES: [(1, 64, 256), (7, 33, 96), (48, 72, 192)]},
        triples=[("format", "data", SHAPES)],
    ),
    kg.Matrix(
        "small and odd M, with each operand order forced",
        KINDS
        | {"m": (1, 2, 3, 7, 8, 9, 15, 16, 17, 33, 130), "order": list(_ORDERS), "data": SHARP}
        | {"n": (24, 131), "k": (160, 512)},
    ),
    *(
        kg.Matrix(
            f"tails along {axis.upper()}, and more than one tile of scales",
            KINDS | {axis: draw.TAILS, other: (4, 40), "data": SHARP},
            pairwise=False,
        )
        for axis, other in ("mn", "nm")
    ),
    kg.Matrix(
        "tails along K, in runs",
        KINDS | {"k": (16, 32, 48, 80, 112, 144, 240, 272, 496, 528), "m": (3, 36), "data": SHARP},
    ),
    kg.Matrix(
        "long sums",
        KINDS
        | {"k": (2880, 14336), "m": (1, 34), "n": 12, "data": ("exact", "needle", "positive")},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {operand}",
            {operand: layouts, ("m", "format"): [(4, "nvfp4"), (36, "mxfp4")]},
        )
        for operand, layouts in (
            ("a", LAYOUTS),
            ("b", LAYOUTS),
            ("scales", kg.LAYOUTS),
            ("out", kg.OUTPUT_LAYOUTS),
        )
    ),
    kg.Matrix("each axis past a grid dimension", {SHAPES: [(65537, 1, 16), (1, 65537, 16)]}),
    kg.Matrix("empty operands", {SHAPES: [(5, 16, 0), (40, 40, 0), (0, 16, 32), (5, 0, 32)]}),
]
FULL = [
    kg.Matrix(
        "all axes together",
        KINDS
        | {"m": (1, 5, 16, 31, 64, 257), "n": (8, 17, 128, 300), "k": (32, 224, 1024), "data": DATA}
        | {"order": list(_ORDERS), "out_dtype": draw.FLOAT_DTYPES},
    ),
    kg.Matrix("model-sized", KINDS | {"m": (4, 520), "n": 1024, "k": 3584, "order": list(_ORDERS)}),
    kg.Matrix("enough of the widest tiles to fill a GPU", {"m": 1100, "n": 2056, "k": 160}),
]
HUGE = [
    kg.Matrix(
        f"offsets past 32 bits in {operand}",
        {operand: ("far31", "far32"), "m": (5, 40), "out_dtype": "f16"},
    )
    for operand in ("a", "b", "scales", "out")
]


def _benchmark(name: str, m: int, order: str = "any") -> kg.Benchmark[MatmulFp4]:
    case = MatmulFp4(m=m, n=4096, k=14336, swizzled=True, order=order, out_dtype="bf16")
    small = replace(case, m=min(m, 64), n=256, k=1792)
    return kg.Benchmark(f"Llama-3-8B down projection, {name}", case, small, "m" if m < 64 else None)


OP = kg.Op(
    reference=matmul_fp4,
    case=MatmulFp4,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        *(_benchmark("decode", m) for m in (1, 16)),
        *(_benchmark("decode without SwapAB", m, "unswapped") for m in (1, 16)),
        _benchmark("prefill", 2048),
    ],
    main=("a", "b"),
    sample=sample,
)
