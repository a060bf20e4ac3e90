"""Paged attention: its matrices and its benchmarks."""

from dataclasses import replace
from typing import Any

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.paged_attention import paged_attention
from kernelgauge.suites import _views
from kernelgauge.suites._attention import DATA, GQA_RATIOS, HEAD_SIZES
from kernelgauge.suites._attention_case import FP8
from kernelgauge.suites._paged_case import LENGTHS, ORDERS, PagedAttention, inputs, sample

DTYPES = draw.FLOAT_DTYPES
HEAD = ("dk", "dv")
SWITCH = (False, True)
PAGES = (1, 2, 5, 8, 16, 32, 48, 64, 128, 256)
POISONS = ("nan", "large")
UNUSED = ("stale", "invalid")
GRID = ("batch", "kv_heads")

QUICK = [
    kg.Matrix(
        "page sizes, with sequences that end on each side of a page's edge",
        {"page": PAGES, "lengths": ("ragged", "edges"), "lk": (33, 300), "order": ORDERS}
        | {"data": ("twins", "low", "exact"), "dtype": DTYPES, "kv_heads": 1, "batch": 4},
    ),
    kg.Matrix(
        "empty sequences, and what lies in unused slots and table entries",
        {"lengths": LENGTHS, "poison": POISONS, "unused": UNUSED, "batch": (1, 5), "lse": SWITCH}
        | {"dtype": DTYPES, "lq": (1, 3), "kv_heads": 1},
    ),
    kg.Matrix(
        "head sizes",
        {HEAD: HEAD_SIZES, "dtype": ("f16", "f32"), "lq": (1, 9), "kv_heads": 1, "batch": 2},
    ),
    kg.Matrix(
        "head and batch mapping",
        {"ratio": (*GQA_RATIOS, 32), "kv_heads": (1, 3), "data": ("normal", "needle"), "lk": 40},
    ),
    kg.Matrix(
        "every kind of data, in decoding and in a chunk of a prefill",
        {"data": DATA, "lq": (1, 4, 40), "dtype": DTYPES, "gain": (1.3, -0.6), "kv_heads": 1},
    ),
    kg.Matrix(
        "long and short sequences together, so that some splits are empty",
        {("lk", "window"): [(1025, 0), (4099, 0), (1500, 700)], "lengths": ("ragged", "gaps")}
        | {"data": ("twins", "low", "large"), "page": (1, 16, 256), "dtype": DTYPES}
        | {"batch": 2, "kv_heads": 1, "ratio": 7, HEAD: [(32, 32)]},
    ),
    kg.Matrix(
        "so many sequences that a block takes a whole one, round its ring of tiles",
        {"batch": 34, "lk": 1100, "lengths": "gaps", HEAD: [(16, 16)], "kv": ("same", "e4m3")}
        | {"data": "twins"},
    ),
    kg.Matrix(
        "windows that start inside a page, softcap and ALiBi",
        {"window": (0, 1, 16, 37), "softcap": (0.0, 1.5), "alibi": SWITCH, "lq": (1, 5)}
        | {"data": ("needle", "exact", "normal"), "lse": SWITCH, "ratio": 3},
    ),
    kg.Matrix(
        "fp8 pages",
        {("kv", "dtype"): [(kv, dtype) for kv in FP8 for dtype in DTYPES], "poison": POISONS}
        | {HEAD: [(128, 128), (72, 72)], "data": ("normal", "twins"), "lq": (1, 9)},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {name} alone",
            {name: layouts, ("kv_heads", "lq"): [(1, 1), (2, 3)], "lk": 40},
        )
        for name, layouts in (
            *((name, kg.LAYOUTS) for name in "qkv"),
            ("out", kg.OUTPUT_LAYOUTS),
            ("table", ("padded", "transposed", "step2", "offset1")),
        )
    ),
    kg.Matrix(
        "slots before heads, and K and V in one pool",
        {("k", "v"): [("permuted", "permuted"), ("fused", "fused")], "kv": ("same", "e4m3")}
        | {"page": (1, 16), "dtype": ("f16", "bf16")},
    ),
    kg.Matrix(
        "more sequences than a grid dimension, and more pages than 16 bits count",
        {"batch": 65537, "kv_heads": 1, "ratio": 1, "lk": 2, "page": 2, HEAD: [(8, 8)]},
    ),
    _views.together(("q", "k", "v", "out"), ("bf16", "f32"), lk=40),
]

FULL = [
    kg.Matrix(
        "every pair of features together",
        {HEAD: HEAD_SIZES, "ratio": GQA_RATIOS, "page": PAGES, "lengths": LENGTHS, "data": DATA}
        | {"lq": (1, 2, 17), "lk": (1, 64, 129, 257), "dtype": DTYPES, "kv": ("same", *FP8)}
        | {"order": ORDERS, "poison": POISONS, "unused": UNUSED, "window": (0, 9, 100)}
        | {"softcap": (0.0, 8.0), "alibi": SWITCH, "k": kg.LAYOUTS, "v": kg.LAYOUTS},
    ),
    kg.Matrix(
        "long decode",
        {"lk": (8193, 32771), "page": (1, 16, 48), "kv": ("same", "e4m3"), "dtype": DTYPES}
        | {"kv_heads": 1, "ratio": (4, 7), "batch": 2, "data": ("twins", "high")},
    ),
    kg.Matrix(
        "each side of a grid dimension",
        {GRID: [sizes for edge in draw.GRID_EDGES for sizes in ((edge, 1), (1, edge))]}
        | {"ratio": 1, "lk": 2, "page": 1, HEAD: [(8, 8)], "dtype": DTYPES},
        pairwise=False,
    ),
]

HUGE = [
    kg.Matrix(
        "pages that lie past 32 bits in the pool",
        {
            ("k", "v"): [
                ("far31", "contiguous"),
                ("far32", "contiguous"),
                ("contiguous", "far31"),
                ("contiguous", "far32"),
            ]
        }
        | {"kv": ("same", "e4m3"), "lk": 300},
    ),
    *(
        kg.Matrix(f"offsets past 32 bits in {name}", {name: ("far31", "far32")})
        for name in ("q", "out")
    ),
]


def _benchmark(name: str, **axes: Any) -> kg.Benchmark[PagedAttention]:
    llama = PagedAttention(batch=16, kv_heads=8, ratio=4, lk=4096, dk=128, dv=128, lengths="equal")
    case = replace(llama, **axes)
    return kg.Benchmark(name, case, replace(case, batch=2, kv_heads=1, lk=case.lk // 16))


OP = kg.Op(
    reference=paged_attention,
    case=PagedAttention,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        _benchmark("Llama-3-8B decode", batch=1, lk=32768),
        _benchmark("Llama-3-8B decode, batch 16"),
        _benchmark("Llama-3-8B decode, batch 16, fp8 KV", kv="e4m3"),
        _benchmark("Qwen2.5-7B decode, ragged", batch=32, kv_heads=4, ratio=7, lengths="ragged"),
    ],
    main=("q", "k_pages", "v_pages"),
    sample=sample,
)
