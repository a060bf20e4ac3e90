"""Mixture-of-experts products: their cases, their inputs and their benchmarks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references import blocks
from kernelgauge.references.formats import stored
from kernelgauge.references.matmul_moe import matmul_moe
from kernelgauge.suites import _quantized, _views
from kernelgauge.suites._quantized import DATA, SHARP


@dataclass(frozen=True, kw_only=True)
class MatmulMoe(kg.Case):
    """`weights` is a dtype or a block format, which rounds `k` up to whole blocks.

    shared: a token's experts have one input. routing: which experts get tokens.
    """

    experts: int = 5
    used: int = 2
    tokens: int = 6
    m: int = 19
    k: int = 64
    weights: str = "f16"
    dtype: str = "f32"
    shared: bool = False
    routing: str = "even"
    data: str = "normal"
    out_dtype: str = "same"
    a: str = "contiguous"
    b: str = "contiguous"
    ids: str = "contiguous"
    out: str = "contiguous"

    @property
    def format(self) -> str | None:
        return self.weights if self.weights in blocks.FORMATS else None

    @property
    def depth(self) -> int:
        return self.k + -self.k % (blocks.FORMATS[self.format].size if self.format else 1)

    def valid(self) -> bool:
        if self.format:
            fits = self.a in (*_quantized.LAYOUTS, "permuted", "far31", "far32")
        else:
            fits = self.dtype in ("f32", self.weights)
        return fits and 0 < self.used <= self.experts and self.out_dtype != self.dtype

    def work(self) -> kg.Work:
        # With even routing, this many experts are expected to get a token.
        busy = self.experts * (1 - (1 - self.used / self.experts) ** self.tokens)
        row = blocks.row_bytes(self.depth, self.format) if self.format else 2 * self.k
        slots = self.tokens * self.used
        floats = (self.tokens if self.shared else slots) * self.depth + slots * self.m
        moved = round(busy * self.m * row) + floats * kg.DTYPES[self.dtype].itemsize
        return kg.Work(moved, 2 * slots * self.m * self.depth, "f16")

    def elements(self) -> int:
        slots = self.tokens * self.used
        return self.experts * (self.m * self.depth + self.tokens) + slots * (self.depth + self.m)


def _route(rng: Generator, case: MatmulMoe) -> kg.Array:
    scores = rng.random((case.tokens, case.experts))
    if case.routing == "skewed":  # one expert gets every token
        scores[:, rng.integers(case.experts)] = -1
    elif case.routing == "gaps":  # the first, middle and last experts get none, if others can
        scores[:, [0, case.experts // 2, -1]] += 1
    return rng.permuted(scores.argsort(1)[:, : case.used], axis=1).astype(np.int32)


def _experts(rng: Generator, case: MatmulMoe) -> kg.Array:
    shape = (case.experts, case.m, case.depth)
    if case.format:
        return _quantized.weights(rng, shape, case.format, case.data)
    if case.data == "normal":
        return draw.normal(rng, shape, case.weights)
    whole = (*shape[:2], case.k + -case.k % blocks.BLOCK)
    values = blocks.decode(_quantized.weights(rng, whole, "q8_0", case.data), "q8_0")
    return stored(values[..., : case.k], case.weights)


def inputs(case: MatmulMoe, rng: Generator) -> kg.Call:
    out_dtype = None if case.out_dtype == "same" else case.out_dtype
    result = kg.Output((case.tokens, case.used, case.m), out_dtype or case.dtype, case.out)
    ids, a = kg.Tensor(_route(rng, case), case.ids), _experts(rng, case)
    if case.routing == "gaps" and case.a != "stride0":
        # All ones is NaN as a float and as every format's scale.
        idle = np.setdiff1d(np.arange(case.experts), ids.values)
        a = np.array(a, order="C")
        a.view(np.uint8)[idle] = 0xFF
    shape = (case.tokens, 1 if case.shared else case.used, case.depth)
    b = _quantized.activations(rng, shape, case.dtype, case.data, result.dtype)
    arguments = {"a": kg.Tensor(a, case.a, format=case.format), "b": kg.Tensor(b, case.b)}
    return kg.Call(arguments | {"ids": ids, "format": case.format, "out_dtype": out_dtype}, result)


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    arguments = call.values()
    rows = kg.some_of(rng, arguments["a"].shape[1], 4)
    arguments["a"] = arguments["a"][:, rows]
    return kg.Sample({"out": (..., rows)}, lambda: op.reference(**arguments))


WEIGHTS = ("f16", "bf16", *_quantized.FORMATS)
USUAL = ("f16", "q4_0")
ROUTING = ("even", "skewed", "gaps")

QUICK = [
    kg.Matrix(
        "expert counts, top-k and empty experts",
        {("experts", "used"): [(1, 1), (4, 1), (4, 4), (7, 3), (32, 4), (130, 8)], "m": 9}
        | {"tokens": (1, 2, 5, 17, 33, 129), "routing": ROUTING, "shared": (False, True)}
        | {"weights": USUAL},
    ),
    kg.Matrix(
        "every kind of weights with every kind of data",
        {"weights": WEIGHTS, "data": DATA, "dtype": draw.FLOAT_DTYPES, "tokens": (1, 7, 40)}
        | {"k": (96, 544), "routing": ROUTING},
    ),
    kg.Matrix(
        "tails in one expert's tokens",
        {"tokens": draw.TAILS[:-2], "routing": "skewed", "weights": USUAL, "m": 5},
        pairwise=False,
    ),
    kg.Matrix(
        "tails along M and K",
        {
            "m": draw.TAILS,
            "k": draw.TAILS,
            "data": SHARP,
            "tokens": (1, 9),
            "dtype": ("f32", "f16"),
        },
        pairwise=False,
    ),
    kg.Matrix(
        "long sums",
        {"k": (2880, 14336), "m": 4, "weights": ("f16", "q8_0", "mxfp4"), "tokens": (1, 12)}
        | {"data": ("exact", "needle", "positive")},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {operand}",
            {operand: kg.OUTPUT_LAYOUTS if operand == "out" else kg.LAYOUTS}
            | {("weights", "dtype", "tokens"): [("f16", "f16", 9), ("q4_0", "f32", 2)]},
        )
        for operand in ("a", "b", "ids", "out")
    ),
    kg.Matrix(
        "an output dtype apart from the activations'",
        {"out_dtype": draw.FLOAT_DTYPES, "dtype": ("f32", "f16"), "data": "positive"},
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {("experts", "used", "tokens", "m"): [(2, 1, 65537, 1), (65537, 2, 3, 1), (1, 1, 1, 65537)]}
        | {"k": 8},
    ),
    kg.Matrix(
        "enough busy experts to fill a GPU",
        {"weights": ("f16", "mxfp4"), "experts": 64, "used": 8, "tokens": 72, "m": 70, "k": 288},
    ),
    kg.Matrix("empty operands", {("tokens", "m", "k"): [(0, 4, 32), (3, 0, 32), (3, 4, 0)]}),
    _views.together(("a", "b", "out"), ["bf16"], weights="bf16", m=16),
]
FULL = [
    kg.Matrix(
        "all axes together",
        {("experts", "used"): [(4, 2), (8, 4), (16, 16)], "tokens": (1, 4, 5, 17, 32, 129)}
        | {"weights": WEIGHTS, "dtype": draw.FLOAT_DTYPES, "shared": (False, True), "data": DATA}
        | {"m": (50, 128), "k": (72, 256), "routing": ROUTING, "ids": ("contiguous", "padded")},
    ),
]
HUGE = [
    kg.Matrix(
        f"offsets past 32 bits in {operand}",
        {operand: ("far31", "far32"), "weights": USUAL, "dtype": "f16", "used": 5},
    )
    for operand in ("a", "b", "out")
]


def _benchmark(name: str, tokens: int, m: int, k: int, **axes: Any) -> kg.Benchmark[MatmulMoe]:
    case = MatmulMoe(tokens=tokens, m=m, k=k, dtype="f16", shared=True, **axes)
    small = MatmulMoe(tokens=min(tokens, 32), m=m // 32, k=k // 8, shared=True, **axes)
    return kg.Benchmark(name, case, small, "tokens")


OP = kg.Op(
    reference=matmul_moe,
    case=MatmulMoe,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        *(
            _benchmark("Qwen3-30B-A3B up projection", tokens, 768, 2048, experts=128, used=8)
            for tokens in (1, 256)
        ),
        *(
            _benchmark("gpt-oss-20b, mxfp4", n, 2880, 2880, experts=32, used=4, weights="mxfp4")
            for n in (1, 64)
        ),
    ],
    main=("a", "b"),
    sample=sample,
)
