"""Attention: its matrices and its benchmarks."""

from dataclasses import replace
from typing import Any

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.attention import attention
from kernelgauge.suites._attention import DATA, GQA_RATIOS, HEAD_SIZES
from kernelgauge.suites._attention_case import FP8, Attention, inputs, sample
from kernelgauge.suites._masks import HIDING

DTYPES = draw.FLOAT_DTYPES
HEAD = ("dk", "dv")
LENGTHS = ("lq", "lk")
SWITCH = (False, True)
MASKS = ("bool", "f16", "bf16", "f32")
MASK_FORMS = ("bhqk", "b1qk", "1hqk", "11qk", "b11k", "bh1k", "1h1k", "111k", "hqk", "qk")
COMMON_HEADS = [(64, 64), (128, 128)]
# Decode, speculative decode, a square, a chunk of a prefill, and more queries than keys.
PHASES = [(1, 301), (4, 130), (65, 65), (33, 100), (70, 45)]

QUICK = [
    kg.Matrix(
        "head sizes, on every path",
        {HEAD: HEAD_SIZES, LENGTHS: PHASES, "dtype": DTYPES, "causal": SWITCH, "ratio": (1, 3)}
        | {"batch": 1, "data": ("normal", "twins", "low", "large")},
    ),
    kg.Matrix(
        "head and batch mapping",
        {"ratio": GQA_RATIOS, "kv_heads": (1, 2, 3), "batch": (1, 2, 3), "dtype": DTYPES}
        | {LENGTHS: [(1, 70), (1, 600), (3, 40), (19, 19)], "data": ("normal", "needle")},
    ),
    kg.Matrix(
        "tails of key tiles",
        {"lk": (2, *draw.TAILS), "data": ("needle", "twins", "low", "exact"), "lq": (1, 6, 20)}
        | {"dtype": DTYPES, "batch": 1, "ratio": 2},
        triples=[("data", "dtype", "lq")],
    ),
    kg.Matrix(
        "tails of query tiles, below, at and above the number of keys",
        {"lq": draw.TAILS[:-2], "lk": (31, 64, 129), "causal": SWITCH, "dtype": DTYPES}
        | {"batch": 1, "data": ("needle", "low")},
    ),
    kg.Matrix(
        "every kind of data, and either sign of scale",
        {"data": (*DATA, "nan"), LENGTHS: PHASES, "dtype": DTYPES, "causal": SWITCH}
        | {"gain": (1.3, -0.6), "ratio": (1, 4), "kv_heads": 1},
    ),
    kg.Matrix(
        "long ragged keys, split among blocks",
        {"lk": (1025, 2051, 4099), "lq": (1, 3), "ratio": (4, 7), "kv_heads": 1, "dtype": DTYPES}
        | {"data": ("needle", "twins", "low", "large", "ramp")},
        triples=[("data", "dtype", "lq")],
    ),
    kg.Matrix(
        "decode past 16384 keys",
        {"lk": 16411, "lq": 1, "ratio": 6, "kv_heads": 1, "dtype": DTYPES, HEAD: [(40, 40)]}
        | {"data": ("twins", "low", "large")},
    ),
    kg.Matrix(
        "decode with so many heads that a block takes all their keys, round its ring of tiles",
        {("kv", *HEAD, "lk"): [("same", 128, 16, 530), ("e4m3", 16, 16, 1100)], "lq": 1}
        | {"batch": 17, "kv_heads": 4, "ratio": 4, "data": "twins"},
    ),
    kg.Matrix(
        "a causal edge in the last split",
        {"lk": (1025, 2051), "lq": 4, "causal": True, "kv_heads": 1, "ratio": 4, "dtype": DTYPES}
        | {"data": "needle"},
    ),
    kg.Matrix(
        "causal and window geometry",
        {LENGTHS: [*PHASES, (130, 130), (1, 1500), (2, 1)], "causal": SWITCH, "dtype": DTYPES}
        | {"window": (0, 1, 7, 32, 65, 200), "data": ("needle", "exact", "low"), "batch": 1}
        | {"ratio": (1, 2)},
    ),
    kg.Matrix(
        "a window or a causal edge far into long keys",
        {LENGTHS: [(1, 4500), (40, 4133)], "window": (0, 300, 4096), "causal": True}
        | {"batch": 1, "kv_heads": 1, "ratio": 2, "data": "needle", "dtype": ("f16", "f32")},
    ),
    kg.Matrix(
        "masks in every form",
        {"mask": MASKS, "mask_form": MASK_FORMS, "hiding": HIDING, LENGTHS: PHASES}
        | {"dtype": DTYPES, "ratio": (1, 2), "causal": SWITCH, "data": ("normal", "low", "needle")},
    ),
    kg.Matrix(
        "the mask's own strides",
        {"mask": ("bool", "f16", "f32"), "m": kg.LAYOUTS, LENGTHS: [(1, 128), (24, 48), (9, 33)]},
    ),
    kg.Matrix(
        "empty splits",
        {"mask": ("bool", "f32"), "hiding": ("head", "tail", "rows"), LENGTHS: [(1, 2100)]}
        | {"ratio": 4, "kv_heads": 1, "dtype": DTYPES, "lse": SWITCH},
    ),
    kg.Matrix(
        "softcap, ALiBi and their order, for a kernel that has no other option",
        {("softcap", "alibi"): [(1.5, False), (0.0, True), (2.0, True)], "dtype": DTYPES}
        | {LENGTHS: [*PHASES, (1, 1100)], "ratio": 3, "data": ("normal", "twins")},
    ),
    kg.Matrix(
        "softcap and ALiBi at any head count, with masks of every sort",
        {("softcap", "alibi"): [(1.5, False), (30.0, False), (0.0, True), (5.0, True)]}
        | {("kv_heads", "ratio"): [(1, 1), (3, 1), (2, 3), (1, 7), (3, 4)], "batch": (1, 2)}
        | {LENGTHS: PHASES, "mask": ("none", "bool", "f32"), "causal": SWITCH, "window": (0, 20)}
        | {"dtype": DTYPES, "data": ("normal", "high", "needle"), "gain": (1.3, -0.6)},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {operand} alone",
            {operand: kg.OUTPUT_LAYOUTS if operand == "out" else kg.LAYOUTS, "dtype": DTYPES}
            | {LENGTHS: [(1, 65), (33, 33), (8, 24)], "ratio": (1, 2), "kv_heads": (1, 3)},
        )
        for operand in ("q", "k", "v", "out")
    ),
    kg.Matrix(
        "all operands in one layout, as they come from one projection or one cache",
        {("q", "k", "v"): [(layout,) * 3 for layout in kg.LAYOUTS[1:]], "dtype": DTYPES}
        | {LENGTHS: [(1, 140), (64, 64)], "data": ("normal", "twins", "low"), "causal": SWITCH},
    ),
    kg.Matrix(
        "keys and values broadcast by a stride of 0, with tails and masks",
        {("k", "v"): [("stride0", "stride0")], "broadcast": ("heads", "batch"), "kv_heads": 3}
        | {LENGTHS: [(n, n) for n in (31, 32, 33, 64, 65)], "mask": ("none", "bool", "f16")}
        | {HEAD: COMMON_HEADS, "dtype": DTYPES},
        triples=[(LENGTHS, "mask", "broadcast")],
    ),
    kg.Matrix(
        "each axis past a grid dimension",
        {("batch", "kv_heads", "lq"): [(65537, 1, 1), (1, 65536, 1), (1, 1, 65537)]}
        | {"lk": 2, HEAD: [(8, 8)]},
    ),
    kg.Matrix(
        "sinks and the returned log-sum-exp",
        {("sinks", "lse"): [(True, False), (False, True), (True, True)], "dtype": DTYPES}
        | {LENGTHS: [*PHASES, (1, 1100)], "causal": SWITCH, "data": ("normal", "low", "high")}
        | {("mask", "hiding"): [("none", "some"), ("bool", "rows")], "ratio": (1, 3)}
        | {"out": ("contiguous", "permuted", "step2"), "alibi": SWITCH},
    ),
    kg.Matrix(
        "keys and values in fp8 and in blocks",
        {"kv": (*FP8, "q8_0", "q4_0"), "dtype": DTYPES, LENGTHS: [*PHASES, (1, 1100)]}
        | {HEAD: [*COMMON_HEADS, (72, 72), (192, 128)], "data": ("normal", "twins", "low")}
        | {"k": ("contiguous", "permuted", "padded", "offset2"), "ratio": (1, 7), "batch": (1, 2)}
        | {"v": ("contiguous", "permuted", "stride0", "step2"), "causal": SWITCH, "kv_heads": 2},
    ),
    kg.Matrix(
        "everything in fp8, and an output dtype apart from the input's",
        {
            ("dtype", "out_dtype"): [
                ("e4m3", "f16"),
                ("e4m3", "bf16"),
                ("e5m2", "f32"),
                ("f16", "f32"),
            ]
        }
        | {LENGTHS: PHASES, "data": ("needle", "exact", "normal"), "causal": SWITCH},
    ),
]

FULL = [
    kg.Matrix(
        "every pair of features together",
        {HEAD: HEAD_SIZES, "ratio": GQA_RATIOS, "kv_heads": (1, 2), "batch": (1, 2, 3)}
        | {"lq": (1, 2, 17, 64, 65), "lk": (1, 33, 64, 127, 257), "dtype": DTYPES, "data": DATA}
        | {"causal": SWITCH, "window": (0, 9, 100), "softcap": (0.0, 8.0), "alibi": SWITCH}
        | {"mask": ("none", *MASKS), "q": kg.LAYOUTS, "k": kg.LAYOUTS, "v": kg.LAYOUTS}
        | {"out": kg.OUTPUT_LAYOUTS},
    ),
    kg.Matrix(
        "tails with shifted logits, in each dtype and head size",
        {"lk": draw.TAILS, "data": DATA, "dtype": DTYPES, HEAD: HEAD_SIZES, "lq": (1, 16, 65)}
        | {"batch": 1, "causal": SWITCH},
    ),
    kg.Matrix(
        "long decode at every ratio",
        {"ratio": GQA_RATIOS, "lk": (2047, 8193, 16385, 32771), "lq": 1, "kv_heads": 1}
        | {"kv": ("same", "e4m3"), "dtype": DTYPES, "data": ("twins", "high"), "window": (0, 1000)},
    ),
    kg.Matrix(
        "long prefill",
        {LENGTHS: [(1025, 1025), (300, 4500), (4200, 300)], "causal": SWITCH, "window": (0, 513)}
        | {"batch": 1, "kv_heads": 1, HEAD: COMMON_HEADS, "dtype": DTYPES, "data": "needle"},
    ),
    kg.Matrix(
        "each side of a grid dimension",
        {
            ("batch", "kv_heads", "lq"): [
                sizes for n in draw.GRID_EDGES for sizes in ((n, 1, 1), (1, n, 1), (1, 1, n))
            ]
        }
        | {"lk": 2, HEAD: [(8, 8)], "dtype": DTYPES},
        pairwise=False,
    ),
]

HUGE = [
    kg.Matrix(
        f"offsets past 32 bits in {operand}",
        {operand: ("far31", "far32"), LENGTHS: [(1, 700), (40, 40)], "batch": 3},
    )
    for operand in ("q", "k", "v", "out")
]


def _benchmark(name: str, sweep: str | None = None, **axes: Any) -> kg.Benchmark[Attention]:
    case = replace(Attention(batch=1, kv_heads=8, ratio=4, lq=1, dk=128, dv=128), **axes)
    lq, lk = max(case.lq // 16, 1), case.lk // 16
    small = replace(case, batch=1, kv_heads=1, ratio=min(case.ratio, 8), lq=lq, lk=lk)
    return kg.Benchmark(name, case, small, sweep)


OP = kg.Op(
    reference=attention,
    case=Attention,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        *(_benchmark("Llama-3-8B decode", "lk", lk=lk) for lk in (2048, 8192, 32768)),
        _benchmark("Llama-3-8B decode, batch 16", batch=16, lk=4096),
        _benchmark("Llama-3-8B decode, fp8 KV", lk=32768, kv="e4m3"),
        _benchmark("Qwen2.5-7B decode", kv_heads=4, ratio=7, lk=32768),
        _benchmark("DeepSeek MLA decode", kv_heads=1, ratio=16, dk=576, dv=512, lk=8192, batch=4),
        _benchmark("Llama-3-8B prefill", lq=4096, lk=4096, causal=True),
        _benchmark("Qwen2.5-7B prefill", kv_heads=4, ratio=7, lq=2048, lk=2048, causal=True),
    ],
    sample=sample,
)
