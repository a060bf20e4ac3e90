"""The gradients of attention: their matrices and their benchmarks."""

from dataclasses import replace
from typing import Any

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.attention_backward import attention_backward
from kernelgauge.suites import _views
from kernelgauge.suites._attention import GQA_RATIOS, HEAD_SIZES
from kernelgauge.suites._attention_backward_case import DATA, AttentionBackward, inputs, sample
from kernelgauge.suites._masks import HIDING

DTYPES = draw.FLOAT_DTYPES
HEAD = ("dk", "dv")
LENGTHS = ("lq", "lk")
GRID = ("batch", "kv_heads", "lq", "lk")
SWITCH = (False, True)
MASKS = ("bool", "f16", "bf16", "f32")
MASK_FORMS = ("bhqk", "b1qk", "1hqk", "b11k", "1h1k", "hqk", "qk")
# A square, fewer queries than keys, more, and one.
SHAPES = [(33, 33), (17, 70), (70, 21), (1, 50)]
ONE_GROUP = {"batch": 1, "kv_heads": 1}
# Models ask for a causal mask by the option or by an array, and kernels take another path for each.
TRIANGLE = ("causal", "mask", "hiding")
TRIANGLES = [(False, "none", "some"), (True, "none", "some"), (False, "bool", "causal")]
INPUT_LAYOUTS = dict.fromkeys(("dy", "q", "k", "v"), kg.LAYOUTS)
OUTPUT_LAYOUTS = {f"out_d{name}": kg.OUTPUT_LAYOUTS for name in "qkv"}
ARRAYS = (*INPUT_LAYOUTS, *OUTPUT_LAYOUTS)


def _squares(*lengths: int) -> list[tuple[int, int]]:
    return [(length, length) for length in lengths]


def _grid(edge: int) -> list[tuple[int, ...]]:
    return [(edge, 1, 1, 2), (1, edge, 1, 2), (1, 1, edge, 2), (1, 1, 2, edge)]


QUICK = [
    kg.Matrix(
        "head sizes, equal and not",
        {HEAD: [*HEAD_SIZES, (64, 128)], LENGTHS: SHAPES[:2], "dtype": DTYPES, "causal": SWITCH}
        | ONE_GROUP,
    ),
    kg.Matrix(
        "the sum over a group's heads, and batch mapping",
        {"ratio": GQA_RATIOS, ("batch", "kv_heads"): [(1, 3), (3, 1)], LENGTHS: [(7, 20)]}
        | {"dtype": ("f32", "bf16"), "causal": SWITCH},
    ),
    kg.Matrix(
        "tails of key tiles, and of query tiles",
        {LENGTHS: [sizes for tail in draw.TAILS[:-2] for sizes in ((9, tail), (tail, 9))]}
        | {"data": ("twins", "low", "normal"), "dtype": DTYPES, "causal": SWITCH, **ONE_GROUP},
        pairwise=False,
    ),
    kg.Matrix(
        "half tiles and odd counts of tiles, where a padding key's exp(0 - lse) overflows",
        {LENGTHS: _squares(32, 64, 65, 128, 192), TRIANGLE: TRIANGLES, "dtype": DTYPES}
        | {"data": "low", **ONE_GROUP},
        triples=[(LENGTHS, TRIANGLE, "dtype")],
    ),
    kg.Matrix(
        "every kind of data, and either sign of scale",
        {"data": DATA, LENGTHS: SHAPES[:3], "dtype": DTYPES, "causal": SWITCH}
        | {"gain": (1.3, -0.6), "ratio": (1, 2), **ONE_GROUP},
    ),
    kg.Matrix(
        "causal and window geometry, with keys that no query sees",
        {LENGTHS: [*SHAPES, (130, 130)], "causal": SWITCH, "window": (0, 2, 32, 65)}
        | {"dtype": DTYPES, "data": ("twins", "normal"), **ONE_GROUP},
    ),
    kg.Matrix(
        "masks in every form",
        {"mask": MASKS, "mask_form": MASK_FORMS, "hiding": (*HIDING, "causal"), "dtype": DTYPES}
        | {LENGTHS: [(16, 32), (21, 13)], "ratio": (1, 2), "kv_heads": (1, 2), "dk": 32, "dv": 32},
    ),
    kg.Matrix(
        "long sums, over keys and over queries",
        {LENGTHS: [(3, 1100), (1100, 5)], "dtype": DTYPES, "data": ("normal", "large")} | ONE_GROUP,
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {name} alone",
            {name: layouts, "dtype": DTYPES, "mask": "bool" if name == "m" else "none"}
            | {LENGTHS: [(9, 16)]},
            pairwise=False,
        )
        for name, layouts in (INPUT_LAYOUTS | OUTPUT_LAYOUTS | {"m": kg.LAYOUTS}).items()
    ),
    kg.Matrix(
        "all arrays in one layout, as they come from one projection",
        {ARRAYS: [(layout,) * len(ARRAYS) for layout in kg.ROW_LAYOUTS[1:]]}
        | {"dtype": ("f16", "bf16"), ("batch", "kv_heads"): [(1, 2), (2, 1)], "causal": SWITCH},
    ),
    kg.Matrix(
        "each axis past a grid dimension, which also makes very long sums of one sign",
        {GRID: _grid(65537), HEAD: [(8, 8)], "dtype": "bf16", "data": "large"},
    ),
    _views.together(ARRAYS, DTYPES, ("step2", "offset1"), lq=9, lk=16),
]

FULL = [
    kg.Matrix(
        "every pair of features together",
        {HEAD: HEAD_SIZES, "ratio": GQA_RATIOS[:5], "kv_heads": (1, 2), "batch": (1, 2)}
        | {"lq": (2, 17, 64, 65), "lk": (5, 33, 64, 127), "dtype": DTYPES, "data": DATA}
        | {"causal": SWITCH, "window": (0, 9), "mask": ("none", *MASKS)}
        | INPUT_LAYOUTS,
    ),
    kg.Matrix(
        "tails with shifted logits, in each dtype and kind of causal mask",
        {LENGTHS: _squares(*draw.TAILS[1:-1]), TRIANGLE: TRIANGLES, "dtype": DTYPES}
        | ONE_GROUP
        | {"data": ("low", "high", "twins"), HEAD: [(64, 64), (128, 128)]},
    ),
    kg.Matrix(
        "long sequences",
        {LENGTHS: [(640, 640), (70, 4200), (4200, 70)], "causal": SWITCH, "window": (0, 300)}
        | {"dtype": DTYPES, "data": ("twins", "low"), **ONE_GROUP},
    ),
    kg.Matrix(
        "each side of a grid dimension",
        {GRID: [sizes for edge in draw.GRID_EDGES for sizes in _grid(edge)], HEAD: [(8, 8)]}
        | {"dtype": DTYPES},
        pairwise=False,
    ),
]


def _benchmark(name: str, length: int, **axes: Any) -> kg.Benchmark[AttentionBackward]:
    llama = AttentionBackward(batch=1, kv_heads=8, ratio=4, dk=128, dv=128, dtype="bf16")
    case = replace(llama, lq=length, lk=length, causal=True, **axes)
    small = replace(case, batch=1, kv_heads=1, lq=length // 16, lk=length // 16)
    return kg.Benchmark(name, case, small)


OP = kg.Op(
    reference=attention_backward,
    case=AttentionBackward,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=[
        kg.Matrix(f"offsets past 32 bits in {name}", {name: ("far31", "far32")}) for name in ARRAYS
    ],
    benchmarks=[
        _benchmark("Llama-3-8B training", 4096),
        _benchmark("Qwen2.5-7B training", 2048, batch=4, kv_heads=4, ratio=7),
        _benchmark("GPT-2 training", 1024, batch=16, kv_heads=12, ratio=1, dk=64, dv=64),
    ],
    sample=sample,
)
