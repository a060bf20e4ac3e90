"""Rotary position embedding from positions: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.rope_positions import rope_positions
from kernelgauge.suites import _views, rope
from kernelgauge.suites.rope import DTYPES, HEAD, PAIRING, PARTIAL, WHOLE

# Past about 2^20, an f32 angle says nothing of a fast pair.
_FURTHEST = 131071


@dataclass(frozen=True, kw_only=True)
class RopePositions(rope.Rope):
    """last: the largest position. p, d: the layouts of the positions and of the divisors."""

    last: int = 500
    base: float = 10000.0
    frequency_scale: float = 1.0
    divisors: bool = False
    yarn: bool = False
    magnitude: float = 1.0
    p: str = "contiguous"
    d: str = "contiguous"

    def valid(self) -> bool:
        return (
            super().valid()
            and self.cos == self.sin == "contiguous"  # there are no tables
            and 0 < self.last <= _FURTHEST
            and min(self.base - 1, self.frequency_scale, self.magnitude) > 0
            and (self.divisors or self.d == "contiguous")
            and (self.frequency_scale != 1 or not self.yarn)
        )

    def work(self) -> kg.Work:
        count = self.batch * self.heads * self.tokens * self.size
        return kg.Work(2 * count * kg.DTYPES[self.dtype].itemsize + 4 * self.tokens, 3 * count)


def inputs(case: RopePositions, rng: Generator) -> kg.Call:
    table_call = rope.inputs(case, rng)
    # In no order, as in a batch that is decoding, so that a kernel cannot count them itself.
    positions = draw.integers(rng, (case.tokens,), "i32", 1, case.last)
    positions[[0, -1]] = 0, case.last
    if case.p == "stride0":
        positions[0] = case.last
    pairs = (case.size - case.kept) // 2
    arguments = {
        "x": table_call.arguments["x"],
        "positions": kg.Tensor(positions, case.p),
        "interleaved": case.interleaved,
        "rotary_dim": 2 * pairs,
        "base": case.base,
        "frequency_scale": case.frequency_scale,
        "magnitude": case.magnitude,
    }
    if case.divisors:
        arguments["frequency_divisors"] = kg.Tensor(
            draw.uniform(rng, (pairs,), "f32", 1, 8), case.d
        )
    if case.yarn:
        arguments["yarn"] = (float(pairs // 4), pairs * 3 // 4 + 1.0)
    return kg.Call(arguments, table_call.outputs)


VECTOR_LAYOUTS = ("step2", "offset1", "offset3", "stride0")
ANGLES = {"last": (7, 500, 4097, 65537, _FURTHEST), "base": (10000.0, 500000.0, 1000000.0)}
SCALINGS = {
    ("frequency_scale", "yarn", "magnitude"): [
        *((1.0, False, 1.0), (0.25, False, 1.0), (1.4245, False, 0.83)),
        *((0.25, True, 1.1386), (0.025, True, 1.0)),
    ],
    "divisors": (False, True),
}
QUICK = [
    kg.Matrix(
        "head sizes and partial rotation",
        {HEAD: WHOLE + PARTIAL, "interleaved": PAIRING, "dtype": DTYPES, "last": (7, _FURTHEST)},
    ),
    kg.Matrix(
        "long contexts, frequency scaling and YaRN",
        {**ANGLES, **SCALINGS, HEAD: [(128, 0), (80, 48)], "interleaved": PAIRING, "dtype": DTYPES},
    ),
    kg.Matrix("every kind of value", {"data": rope.DATA, "dtype": DTYPES, "kept": 16}),
    kg.Matrix(
        "tails along tokens",
        {"tokens": draw.TAILS, "size": 16, "interleaved": PAIRING, **ANGLES},
        pairwise=False,
    ),
    *(
        kg.Matrix(f"views of {name} alone", {name: layouts, "interleaved": PAIRING, **needed})
        for name, layouts, needed in (
            ("x", kg.LAYOUTS, {}),
            ("out", kg.OUTPUT_LAYOUTS, {}),
            ("p", VECTOR_LAYOUTS, {}),
            ("d", VECTOR_LAYOUTS, {"divisors": True}),
        )
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {("batch", "heads", "tokens"): [(65537, 1, 1), (1, 65536, 1), (1, 1, 65537)], "size": 4},
    ),
    _views.together(("x", "out"), ("bf16", "f32")),
]
FULL = [
    kg.Matrix(
        "every head with every scaling",
        {HEAD: WHOLE + PARTIAL, **ANGLES, **SCALINGS, "x": kg.LAYOUTS, "dtype": DTYPES},
    )
]


def _benchmark(name: str, **axes: Any) -> kg.Benchmark[RopePositions]:
    case = RopePositions(batch=1, size=128, x="permuted", out="permuted", **axes)
    return kg.Benchmark(name, case, replace(case, tokens=case.tokens // 32))


OP = kg.Op(
    reference=rope_positions,
    case=RopePositions,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=rope.HUGE,
    benchmarks=[
        _benchmark("Llama-3.1-8B", heads=32, tokens=8192, last=8191, base=5e5, divisors=True),
        _benchmark(
            "Qwen2.5-7B with YaRN",
            heads=28,
            tokens=4096,
            last=_FURTHEST,
            base=1e6,
            frequency_scale=0.25,
            yarn=True,
            magnitude=1.1386,
        ),
    ],
    main=("x",),
    sample=kg.sample_rows("x", axis=1),
)
