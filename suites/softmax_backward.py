"""Softmax's gradient: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import stored
from kernelgauge.references.softmax_backward import softmax_backward
from kernelgauge.suites import _rows


@dataclass(frozen=True, kw_only=True)
class SoftmaxBackward(_rows.Rows):
    """`x` is the layout of y. In place, the result overwrites dy."""

    scale: float = 0.7
    dy: str = "contiguous"

    def valid(self) -> bool:
        return (
            super().valid()
            and self.can_repeat(self.dy)
            and self.scale != 0
            and (self.dy, self.out) != ("stride0", "inplace")
        )

    def work(self) -> kg.Work:
        return self.moving(arrays=3, flops=5)


def probabilities(case: SoftmaxBackward, rng: Generator) -> kg.Array:
    if case.data == "normal":  # rows that sum to about one, and are quick to draw at any size
        return draw.uniform(rng, case.shape, case.dtype, 0.0, 2 / case.cols)
    weights = np.exp(rng.standard_normal(case.shape))
    if case.data == "needle":  # half of the row, so that dropping or doubling it shows
        weights = draw.plant(rng, weights, np.array([1.6 * case.cols]), every=1)
    elif case.data == "masked":
        weights *= rng.random(case.shape) < 0.5
        weights.reshape(-1, case.cols)[1::3] = 0.0
    return stored(weights / np.maximum(weights.sum(-1, keepdims=True), 1e-9), case.dtype)


def inputs(case: SoftmaxBackward, rng: Generator) -> kg.Call:
    # A shift cancels in the result, unless the sum is rounded. Large is as under loss scaling.
    spread, mean = {"shifted": (1.0, 60.0), "large": (8e3, 8e3)}.get(case.data, (1.0, 0.5))
    values = draw.normal(rng, case.shape, case.dtype, spread=spread, mean=mean)
    if case.data == "nan":
        values = draw.plant(rng, values, draw.non_finite(case.dtype)[:1])
    dy = kg.Tensor(values, case.dy, repeat=case.repeat)
    y = kg.Tensor(probabilities(case, rng), case.x, repeat=case.repeat)
    return kg.Call({"dy": dy, "y": y, "scale": case.scale}, _rows.output(case.out, dy, "dy"))


DATA = ("normal", "needle", "masked", "shifted", "large", "nan")

QUICK = [
    _rows.tails(("normal", "needle", "masked")),
    kg.Matrix(
        "every kind of data at every scale",
        {
            "data": DATA,
            "scale": (0.7, -1.3, 0.088),
            "cols": (3, 37, 128, 1000),
            "dtype": draw.FLOAT_DTYPES,
        },
    ),
    kg.Matrix(
        "rows too wide for registers",
        {
            "cols": (1025, 4096, 4097, 8193, 16384, 32776, 65537),
            "data": ("needle", "large"),
            "dtype": draw.FLOAT_DTYPES,
            "rows": 4,
        },
    ),
    *_rows.grid_limits(),
    *_rows.strides({"dy": kg.LAYOUTS, "x": kg.LAYOUTS, "out": (*kg.OUTPUT_LAYOUTS, "inplace")}),
]


def _benchmark(name: str, rows: int, cols: int) -> kg.Benchmark[SoftmaxBackward]:
    small = SoftmaxBackward(rows=rows // 64, cols=cols)
    return kg.Benchmark(name, SoftmaxBackward(rows=rows, cols=cols, dtype="bf16"), small)


OP = kg.Op(
    reference=softmax_backward,
    case=SoftmaxBackward,
    inputs=inputs,
    quick=QUICK,
    full=_rows.crossed(DATA),
    huge=[_rows.far_offsets("dy", "x", "out"), _rows.billions()],
    benchmarks=[
        _benchmark("MoE router, 256 experts", 131072, 256),
        _benchmark("attention scores, 4096 keys", 8192, 4096),
    ],
    sample=kg.sample_rows("dy", "y"),
)
