"""Gradient clipping: its cases and its inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.clip_grad_norm import clip_factor, clip_grad_norm
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.grad_norm import global_norm
from kernelgauge.suites import _gradients


@dataclass(frozen=True, kw_only=True)
class Clip(_gradients.Gradients):
    """limit: `max_norm` as a share of the gradients' norm. Above 1, nothing is clipped."""

    limit: float = 0.3

    def valid(self) -> bool:
        return super().valid() and self.limit > 0

    def work(self) -> kg.Work:
        # No element can be scaled until all have been read, so a long list is read twice.
        norm = super().work()
        return kg.Work(3 * norm.bytes, norm.flops + self.size)


def inputs(case: Clip, rng: Generator) -> kg.Call:
    grads = _gradients.gradients(case, rng)
    squares = sum(np.square(grad.values.astype(np.float32)).sum(dtype=float) for grad in grads)
    norm = float(np.sqrt(squares)) + 1e-6 if 0 < squares < np.inf else 1.0
    arguments = {"grads": grads, "max_norm": case.limit * norm}
    return kg.Call(arguments, kg.Output((), "f32"), updates=("grads",))


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """The norm, and the first and last row of every tensor."""
    arguments = call.values()
    grads = {name: tensor.values for name, tensor in call.tensors()}
    ends = [0, -1]

    def reference() -> dict[str, Expected]:
        norm = global_norm(arguments["grads"])
        factor = clip_factor(norm, arguments["max_norm"])
        rows = {n: rounded(factor * g[ends], kg.dtype_name(g.dtype)) for n, g in grads.items()}
        return {"out": rounded(norm, "f32"), **rows}

    return kg.Sample({"out": ..., **dict.fromkeys(grads, ends)}, reference)


OP = kg.Op(
    reference=clip_grad_norm,
    case=Clip,
    inputs=inputs,
    quick=[
        *_gradients.quick(kg.OUTPUT_LAYOUTS),
        kg.Matrix(
            "limits below, near and above the norm",
            {
                "limit": (1e-5, 0.98, 1.02, 40.0),
                "data": ("normal", "tiny", "huge"),
                "dtype": draw.FLOAT_DTYPES,
                "tensors": 3,
            },
        ),
    ],
    full=[kg.Matrix("a long sum", {"cols": 4_200_001, "data": "uniform"})],
    huge=[_gradients.FAR_OFFSETS],
    benchmarks=_gradients.benchmarks(Clip),
    sample=sample,
)
