"""Merging split-KV attention states: its cases and its benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import stored
from kernelgauge.references.merge_states import merge_states
from kernelgauge.suites import _views

DTYPES = draw.FLOAT_DTYPES
DATA = (
    "normal",
    "exact",  # equal weights and whole values: a state too many or too few moves the mean
    "needle",  # one state at an edge has all the weight
    "low",  # near -120: a padding state's 0 would take over
    "high",  # near +120: exp overflows unless the maximum is subtracted
    "large",  # the unnormalized sum passes 65504
    "nan",  # in some rows' log-sum-exp, where max() would swallow it
)
# Which states are empty. "rows" is all the states of every third row, and some of the others.
EMPTY = ("none", "some", "first", "last", "rows", "all")
SIZES = (1, 7, 40, 64, 72, 128, 130, 256, 512)
_POISONS = {"nan": np.nan, "large": 60000.0, "inf": np.inf}


@dataclass(frozen=True, kw_only=True)
class MergeStates(kg.Case):
    """`poison` is what an empty state's output holds."""

    states: int = 3
    tokens: int = 2
    heads: int = 3
    size: int = 64
    dtype: str = "f16"
    data: str = "normal"
    empty: str = "none"
    poison: str = "nan"
    outputs: str = "contiguous"
    log_sums: str = "contiguous"
    out: str = "contiguous"
    lse: str = "contiguous"

    def valid(self) -> bool:
        # A stride of 0 would copy the first state's poison, or its emptiness, to the others.
        broadcast = "stride0" in (self.outputs, self.log_sums)
        return min(self.states, self.heads, self.size) > 0 and (
            not broadcast if self.empty != "none" else self.poison == "nan"
        )

    def work(self) -> kg.Work:
        rows = (self.states + 1) * self.tokens * self.heads
        return kg.Work(
            rows * (self.size * kg.DTYPES[self.dtype].itemsize + 4), 2 * rows * self.size
        )


def inputs(case: MergeStates, rng: Generator) -> kg.Call:
    rows = (case.tokens, case.heads)
    shape = (case.states, *rows, case.size)
    if case.data == "exact":
        values = draw.integers(rng, shape, case.dtype, -3, 8)
    elif case.data == "large":
        values = draw.uniform(rng, shape, case.dtype, 20000.0, 60000.0)
    else:
        values = draw.normal(rng, shape, case.dtype)
    logs = _log_sums(case, rng)
    empty = _empty_states(case, rng)
    logs[empty] = -np.inf
    logs, empty = (array.T.reshape(shape[:-1]) for array in (logs, empty))
    values[empty] = _POISONS[case.poison]
    return kg.Call(
        {
            "outputs": kg.Tensor(values, case.outputs),
            "log_sums": kg.Tensor(stored(logs, "f32"), case.log_sums),
        },
        {
            "out": kg.Output(shape[1:], case.dtype, case.out),
            "lse": kg.Output(rows, "f32", case.lse),
        },
    )


def _log_sums(case: MergeStates, rng: Generator) -> kg.Array:
    """As [rows, states]."""
    rows = case.tokens * case.heads
    level = {"low": -120.0, "high": 120.0}.get(case.data, 3.0)
    logs = level + 1.5 * rng.standard_normal((rows, 1 if case.data == "exact" else case.states))
    logs = np.array(np.broadcast_to(logs, (rows, case.states)))
    if case.data == "needle":
        logs[np.arange(rows), draw.edges(rng, case.states, rows)] += 30
    return draw.plant(rng, logs, np.array([np.nan]), every=3) if case.data == "nan" else logs


def _empty_states(case: MergeStates, rng: Generator) -> kg.Array:
    shape = (case.tokens * case.heads, case.states)
    if case.empty in ("first", "last"):
        leading = (
            np.arange(case.states) < np.maximum(draw.edges(rng, case.states, shape[0]), 1)[:, None]
        )
        return np.asarray(leading if case.empty == "first" else leading[:, ::-1])
    empty = rng.random(shape) < {"none": 0.0, "all": 1.0}.get(case.empty, 0.4)
    if case.empty == "rows":
        empty[1::3] = True
    return empty


def sample(op: kg.Op[MergeStates], call: kg.Call, rng: Generator) -> kg.Sample:
    outputs, log_sums = call.values().values()
    tokens = kg.some_of(rng, outputs.shape[1], 8)
    return kg.Sample(
        dict.fromkeys(call.results, tokens),
        lambda: merge_states(outputs[:, tokens], log_sums[:, tokens]),
    )


def _grid(edges: tuple[int, ...]) -> list[tuple[int, int]]:
    return [sizes for edge in edges for sizes in ((edge, 1), (1, edge))]


QUICK = [
    kg.Matrix(
        "counts of states around each team and unroll size",
        {"states": (1, 2, 3, 4, 7, 8, 9, 31, 32, 33, 65, 257), "data": DATA, "dtype": DTYPES},
    ),
    kg.Matrix(
        "head sizes, and rows that do not fill a block",
        {"size": SIZES, "dtype": DTYPES, "states": (2, 19)}
        | {("tokens", "heads"): [(1, 1), (5, 7), (33, 2), (0, 2)]},
    ),
    kg.Matrix(
        "empty states, with stale outputs",
        {"empty": EMPTY[1:], "poison": tuple(_POISONS), "states": (1, 2, 5, 40), "dtype": DTYPES}
        | {"data": ("normal", "low", "high"), "tokens": 3},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {name} alone",
            {name: layouts, ("dtype", "tokens"): [("f16", 1), ("f32", 3)]},
        )
        for name, layouts in (
            ("outputs", kg.LAYOUTS),
            ("log_sums", kg.LAYOUTS),
            ("out", kg.OUTPUT_LAYOUTS),
            ("lse", kg.OUTPUT_LAYOUTS),
        )
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {("tokens", "heads"): _grid((65537,)), "states": 2, "size": 4},
    ),
    _views.together(("outputs", "log_sums", "out", "lse"), ["bf16"]),
]

FULL = [
    kg.Matrix(
        "every pair of features together",
        {"states": (2, 5, 16, 100), "size": SIZES, "dtype": DTYPES, "data": DATA, "empty": EMPTY}
        | {"outputs": kg.LAYOUTS, "log_sums": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS},
    ),
    kg.Matrix(
        "each side of a grid dimension",
        {("tokens", "heads"): _grid(draw.GRID_EDGES), "states": 2, "size": 8, "dtype": DTYPES},
        pairwise=False,
    ),
]

OP = kg.Op(
    reference=merge_states,
    case=MergeStates,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=[
        kg.Matrix(f"offsets past 32 bits in {name}", {name: ("far31", "far32")})
        for name in ("outputs", "log_sums", "out", "lse")
    ],
    benchmarks=[
        kg.Benchmark(
            name,
            MergeStates(states=states, tokens=tokens, heads=32, size=128, dtype=dtype),
            MergeStates(states=states, tokens=tokens // 32, heads=4, size=128, dtype=dtype),
        )
        for name, states, tokens, dtype in (
            ("Llama-3-8B, a shared prefix and its suffix", 2, 4096, "bf16"),
            ("Llama-3-8B split-KV decode, batch 64", 16, 64, "f32"),
        )
    ],
    main=("outputs",),
    sample=sample,
)
