"""An op that kernelgauge does not have: its reference, its cases, a benchmark and a kernel.

kernelgauge run --plugin examples/new_op.py --backend example-op
"""

from dataclasses import dataclass

import numpy as np

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.approx import given
from kernelgauge.references.elementary import rsqrt
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.sums import total


def l2_normalize(x: kg.Array, *, eps: float) -> Expected:
    """`x / sqrt(sum(x²) + eps)` over the last axis."""
    # Each step on `given(x)` computes in float64 and adds what it may cost in f32 to the bound.
    values = given(x)
    squares = total(values * values, keepdims=True)
    return rounded(values * rsqrt(squares + eps), kg.dtype_name(x.dtype))


@dataclass(frozen=True, kw_only=True)
class Normalize(kg.Case):
    rows: int = 6
    cols: int = 64
    dtype: str = "f32"
    data: str = "normal"
    x: str = "contiguous"
    out: str = "contiguous"

    def valid(self) -> bool:
        return self.rows > 0 and self.cols > 0

    def work(self) -> kg.Work:
        count = self.rows * self.cols
        return kg.Work(bytes=2 * count * kg.DTYPES[self.dtype].itemsize, flops=3 * count)


# Small values make eps matter, and the squares of large ones overflow f16.
SPREADS = {"normal": 1.0, "small": 1e-3, "large": 300.0, "needle": 0.1}


def inputs(case: Normalize, rng: np.random.Generator) -> kg.Call:
    values = draw.normal(rng, (case.rows, case.cols), case.dtype, spread=SPREADS[case.data])
    if case.data == "needle":  # one term at a tile's edge carries the sum
        values = draw.plant(rng, values, np.array([50.0]), every=1)
    x = kg.Tensor(values, case.x)
    return kg.Call({"x": x, "eps": 1e-4}, x.like(case.out))


kg.Op(
    reference=l2_normalize,
    case=Normalize,
    inputs=inputs,
    quick=[
        kg.Matrix("tails", {"cols": draw.TAILS, "data": list(SPREADS), "dtype": draw.FLOAT_DTYPES}),
        kg.Matrix("strides", {"x": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS}, pairwise=False),
    ],
    benchmarks=[
        kg.Benchmark(
            "keys of 32 heads, 4096 tokens",
            Normalize(rows=131072, cols=128, dtype="bf16"),
            small=Normalize(rows=2048, cols=128),
        )
    ],
    sample=kg.sample_rows("x"),
)

backend = kg.Backend("example-op", arrays="numpy")


@backend.kernel("l2_normalize", dtypes=["f32", "f16", "bf16"])
def kernel(x: kg.Array, *, eps: float, out: kg.Array) -> None:
    values = x.astype(np.float32)
    out[...] = values / np.sqrt(np.square(values).sum(-1, keepdims=True) + eps)
