"""The gradient of padding by reflection, on the cases of the padding itself."""

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.formats import FLOATS
from kernelgauge.references.pad_reflect_1d_backward import pad_reflect_1d_backward
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites.pad_reflect_1d import BENCHMARKS, FULL, HUGE, QUICK, Pad


def inputs(case: Pad, rng: Generator) -> kg.Call:
    dy = elementwise.values(rng, case.padded_shape, case.dtype, case.data)
    if case.data == "special":  # so that three terms have a finite sum in any order
        dy = elementwise.limited(dy, FLOATS[case.dtype].largest / 4)
    arguments = {"dy": case.operand(dy), "left": case.left, "right": case.right}
    return kg.Call(arguments, case.output("dy"))


OP = kg.Op(
    reference=pad_reflect_1d_backward,
    case=Pad,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=BENCHMARKS,
    sample=kg.sample_rows("dy", axis=-2),
)
