"""The global gradient norm: its inputs, and the sums that are long enough to stall."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.grad_norm import grad_norm
from kernelgauge.suites import _gradients


@dataclass(frozen=True, kw_only=True)
class GradNorm(_gradients.Gradients):
    def elements(self) -> int:
        """The reference keeps no bound for each element, so it needs half the usual memory."""
        return self.size // 2


def inputs(case: GradNorm, rng: Generator) -> kg.Call:
    return kg.Call({"grads": _gradients.gradients(case, rng)}, kg.Output((), "f32"))


OP = kg.Op(
    reference=grad_norm,
    case=GradNorm,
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
    benchmarks=_gradients.benchmarks(GradNorm),
)
