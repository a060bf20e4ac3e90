"""AdamW: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.adamw import adamw
from kernelgauge.suites import _repeats, _rows


@dataclass(frozen=True, kw_only=True)
class AdamW(kg.Case):
    """Each array is `[rows, cols]`, or `[batch, rows, cols]`. The last four axes are layouts."""

    batch: int = 1
    rows: int = 8
    cols: int = 16
    dtype: str = "f32"
    data: str = "normal"
    step: int = 7
    lr: float = 0.1
    beta1: float = 0.9
    beta2: float = 0.95
    eps: float = 1e-8
    weight_decay: float = 0.2
    repeat: int = 1
    param: str = "contiguous"
    grad: str = "contiguous"
    m: str = "contiguous"
    v: str = "contiguous"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.batch, self.rows, self.cols) if self.batch > 1 else (self.rows, self.cols)

    @property
    def layouts(self) -> tuple[str, ...]:
        return (self.param, self.grad, self.m, self.v)

    @property
    def is_packed(self) -> bool:
        """Whether all four arrays hold their elements in one order, with no gaps."""
        arrays = [kg.Output(self.shape, self.dtype, layout).view() for layout in self.layouts]
        orders = {
            tuple(stride for stride, size in zip(view.strides, self.shape, strict=True) if size > 1)
            for view in arrays
        }
        return len(orders) == 1 and arrays[0].span == self.batch * self.rows * self.cols

    def valid(self) -> bool:
        return (
            min(self.batch, self.rows, self.cols, self.step, self.eps) > 0
            and _repeats.fits(self.repeat, self.shape, self.dtype, *self.layouts)
            and 0 < min(self.beta1, self.beta2) <= max(self.beta1, self.beta2) < 1
        )

    def work(self) -> kg.Work:
        count = self.batch * self.rows * self.cols
        return kg.Work(7 * count * kg.DTYPES[self.dtype].itemsize, 12 * count)


def inputs(case: AdamW, rng: Generator) -> kg.Call:
    shape, dtype = case.shape, case.dtype
    # Tiny gradients are as large as eps, so its place in the formula matters. The squares of large
    # ones overflow f16 before they are scaled by 1 - beta2.
    size = {"tiny": max(case.eps, 1e-3 if dtype == "f16" else 0), "large": 150.0}.get(case.data, 1)
    # Parameters as small as the update leave its digits in the result.
    param = draw.normal(rng, shape, dtype, spread=1.0 if case.data == "normal" else case.lr)
    grad = draw.normal(rng, shape, dtype, spread=size)
    m = draw.normal(rng, shape, dtype, spread=size / 2)
    v = draw.uniform(rng, shape, dtype, size**2 / 8, size**2)
    if case.data == "fresh":  # an optimizer's first step
        m, v = np.zeros_like(m), np.zeros_like(v)
    elif case.data == "unused":  # as for the embedding of a token not yet seen: 0 / eps
        idle = rng.random(shape) < 0.5
        grad[idle], m[idle], v[idle] = 0, 0, 0
    elif case.data == "nan":
        grad = draw.plant(rng, grad, draw.non_finite(dtype)[:1])
    arrays = {"param": param, "grad": grad, "m": m, "v": v}
    tensors = {
        name: kg.Tensor(values, getattr(case, name), repeat=case.repeat)
        for name, values in arrays.items()
    }
    names = ("lr", "beta1", "beta2", "eps", "weight_decay", "step")
    options = {name: getattr(case, name) for name in names}
    return kg.Call({**tensors, **options}, updates=("param", "m", "v"))


DTYPES = draw.FLOAT_DTYPES
DATA = ("normal", "small", "fresh", "tiny", "large", "unused", "nan")
LAYOUTS = {
    "param": kg.OUTPUT_LAYOUTS,
    "grad": kg.LAYOUTS,
    "m": kg.OUTPUT_LAYOUTS,
    "v": kg.OUTPUT_LAYOUTS,
}

QUICK = [
    kg.Matrix(
        "tails of vectors, blocks and chunks",
        {"cols": (2, 3, *draw.TAILS, 1025, 4097, 8193, 65537), "rows": 1, "dtype": ("f32", "bf16")},
    ),
    kg.Matrix(
        "early and late steps, with every kind of data",
        {
            "step": (1, 2, 7, 1000, 70000, 20_000_000),
            "data": DATA,
            ("beta1", "beta2"): [(0.9, 0.95), (0.9, 0.999), (0.3, 0.6)],
            "lr": (0.1, 3e-4),
            "eps": (1e-8, 1e-3),
            "weight_decay": (0.2, 0.01, 0.0),
            "dtype": DTYPES,
            "cols": (16, 37),
        },
    ),
    kg.Matrix(
        "one array strided or misaligned",
        {**_rows.one_at_a_time(LAYOUTS), "dtype": ("f32", "bf16"), "batch": (1, 3)},
    ),
    kg.Matrix(
        "every array laid out differently",
        {**LAYOUTS, "batch": (1, 2), "rows": (1, 5), "cols": (33, 520), "dtype": DTYPES},
        pairwise=False,
    ),
    kg.Matrix(
        "every array laid out alike",
        {tuple(LAYOUTS): [(layout,) * 4 for layout in kg.OUTPUT_LAYOUTS], "dtype": DTYPES},
        pairwise=False,
    ),
    kg.Matrix(
        "more rows than a grid dimension",
        {("rows", "grad"): [(65535, "contiguous"), (65537, "padodd")], "cols": 2},
    ),
]
FULL = [
    kg.Matrix(
        "enough elements to fill a GPU several times",
        {"rows": 1031, "cols": (1024, 1025), "dtype": DTYPES, "data": "small"},
        pairwise=False,
    ),
]


def _benchmark(name: str, rows: int, cols: int, dtype: str) -> kg.Benchmark[AdamW]:
    small = AdamW(rows=rows // 64, cols=cols)
    return kg.Benchmark(name, AdamW(rows=rows, cols=cols, dtype=dtype), small)


OP = kg.Op(
    reference=adamw,
    case=AdamW,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=[
        _rows.far_offsets(*LAYOUTS),
        kg.Matrix(
            "more than 2^31 elements", {"rows": 1020, "cols": 1024, "repeat": 2057, "dtype": "bf16"}
        ),
    ],
    benchmarks=[
        _benchmark("Llama-3-8B query projection", 4096, 4096, "f32"),
        _benchmark("Llama-3-8B feed-forward, pure bf16", 14336, 4096, "bf16"),
    ],
    sample=kg.sample_rows(*LAYOUTS),
)
