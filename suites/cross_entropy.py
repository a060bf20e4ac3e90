"""Cross-entropy. It shares its cases and inputs with its gradient."""

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.cross_entropy import cross_entropy
from kernelgauge.suites import _losses, _rows


def inputs(case: _losses.Loss, rng: Generator) -> kg.Call:
    losses = kg.Output((case.rows,), "f32", case.out, repeat=case.repeat)
    return kg.Call(_losses.arguments(case, rng), losses)


OP = kg.Op(
    reference=cross_entropy,
    case=_losses.Loss,
    inputs=inputs,
    quick=_losses.quick({"out": _rows.VECTOR_LAYOUTS}),
    full=_losses.FULL,
    huge=[_rows.far_offsets("x"), _rows.billions()],
    benchmarks=_losses.benchmarks(_losses.Loss),
    main=("logits",),
    sample=_losses.sample,
)
