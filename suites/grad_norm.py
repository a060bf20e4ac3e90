"""The global gradient norm: its inputs, and the sums that are long enough to stall."""

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.grad_norm import grad_norm
from kernelgauge.suites import _gradients


def inputs(case: _gradients.Gradients, rng: Generator) -> kg.Call:
    return kg.Call({"grads": _gradients.gradients(case, rng)}, kg.Output((), "f32"))


OP = kg.Op(
    reference=grad_norm,
    case=_gradients.Gradients,
    inputs=inputs,
    quick=[
        *_gradients.quick(kg.LAYOUTS),
        kg.Matrix(
            "sums that one f32 accumulator cannot hold",
            {("tensors", "cols"): [(1, 4_200_001), (24, 131072)], "data": "uniform"},
        ),
    ],
    full=[
        kg.Matrix(
            "sums that a vector of f32 accumulators cannot hold",
            {"cols": (1 << 24, 1 << 26), "data": "uniform"},
        ),
    ],
    huge=[_gradients.FAR_OFFSETS],
    benchmarks=_gradients.benchmarks(_gradients.Gradients),
)
