"""The gradient of cross-entropy. It shares its cases and inputs with the loss."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.cross_entropy_backward import cross_entropy_backward
from kernelgauge.references.formats import stored
from kernelgauge.suites import _losses, _repeats, _rows


@dataclass(frozen=True, kw_only=True)
class LossBackward(_losses.Loss):
    """The gradient of a mean or a sum has the `dloss` layout "stride0"."""

    dloss: str = "contiguous"

    def valid(self) -> bool:
        return (
            super().valid()
            and (self.x, self.out) != ("stride0", "inplace")
            and _repeats.fits(self.repeat, (self.rows,), "f32", self.dloss)
        )

    def work(self) -> kg.Work:
        forward = super().work()
        return kg.Work(2 * forward.bytes, 2 * forward.flops)


def inputs(case: LossBackward, rng: Generator) -> kg.Call:
    arguments = _losses.arguments(case, rng)
    # Up to a loss scale, which lifts small probabilities out of f16's subnormals.
    sizes = draw.signs(rng, [case.rows]) * 2.0 ** rng.uniform(-2, 10, case.rows)
    arguments["dloss"] = kg.Tensor(stored(sizes, "f32"), case.dloss, repeat=case.repeat)
    return kg.Call(arguments, _rows.output(case.out, arguments["logits"], "logits"))


OP = kg.Op(
    reference=cross_entropy_backward,
    case=LossBackward,
    inputs=inputs,
    quick=_losses.quick(
        {"dloss": (*_rows.VECTOR_LAYOUTS, "stride0"), "out": (*kg.OUTPUT_LAYOUTS, "inplace")}
    ),
    full=_losses.FULL,
    huge=[_rows.far_offsets("x", "out"), _rows.billions()],
    benchmarks=_losses.benchmarks(LossBackward),
    main=("logits",),
    sample=_losses.sample,
)
