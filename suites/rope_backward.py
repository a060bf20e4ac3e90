"""The gradient of rotary position embedding, on the cases of the rotation itself."""

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.rope_backward import rope_backward
from kernelgauge.suites import rope


def inputs(case: rope.Rope, rng: Generator) -> kg.Call:
    """The axis x is the layout of dy."""
    forward = rope.inputs(case, rng)
    arguments = dict(forward.arguments)
    return kg.Call({"dy": arguments.pop("x"), **arguments}, forward.outputs)


OP = kg.Op(
    reference=rope_backward,
    case=rope.Rope,
    inputs=inputs,
    quick=rope.QUICK,
    full=rope.FULL,
    huge=rope.HUGE,
    benchmarks=[each for each in rope.OP.benchmarks if each.case.tokens > 1],  # no decoding
    main=("dy",),
    sample=kg.sample_rows("dy", axis=1),
)
