"""One case's inputs and reference, made once and shared by every backend."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kernelgauge.call import Call, Output, Sample
from kernelgauge.case import Case
from kernelgauge.execution import Outcome
from kernelgauge.faults import Fault
from kernelgauge.guards import sampled_copies
from kernelgauge.op import Needs, Op
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import Array, wide
from kernelgauge.references.precision import BeyondPrecision, Precision
from kernelgauge.reports.results import Mismatch
from kernelgauge.verdict import Judgement, explain, judge


@dataclass(frozen=True)
class Verdict:
    ratio: float | None = None
    fault: Fault | None = None
    reason: str | None = None
    mismatch: Mismatch | None = None


@dataclass(frozen=True)
class Trial:
    """sampled: judge only the rows that the op's `sample` picks, as for a benchmark.
    saved: inputs to use in place of those that the seed would give.
    """

    op: Op[Any]
    case: Case
    seed: int
    sampled: bool = False
    saved: Call | None = field(default=None, compare=False)

    @cached_property
    def call(self) -> Call:
        return self.saved or self.op.call(self.case, self.seed)

    @cached_property
    def needs(self) -> Needs:
        return self.op.needs(self.call)

    @cached_property
    def sample(self) -> Sample | None:
        if not self.sampled or self.op.sample is None:
            return None
        return self.op.sample(self.op, self.call, self.op.generator(self.case, self.seed))

    @cached_property
    def expected(self) -> Mapping[str, Expected]:
        with np.errstate(all="ignore"):
            if self.sample is not None:
                reference = self.sample.reference()
            else:
                reference = self.op.reference(**self.call.values())
        return {"out": reference} if isinstance(reference, Expected) else reference

    @cached_property
    def _outputs(self) -> Mapping[str, Output]:
        updated = {name: t.like() for name, t in self.call.tensors() if self.call.is_updated(name)}
        return {**self.call.results, **updated}

    @property
    def is_repeated(self) -> bool:
        return any(tensor.repeat > 1 for _, tensor in self.call.tensors())

    def verdict(self, outcome: Outcome) -> Verdict:
        """Raises `BeyondPrecision` if the case can tell nothing under what the kernel declares."""
        precision, ratio = outcome.precision, 0.0
        for number, run in enumerate(outcome.runs):
            judgements = [j for name in run for j in self._judged(name, run[name], precision)]
            worst = max(judgements, key=lambda judgement: judgement.ratio)
            ratio = max(ratio, worst.ratio)
            if (mismatch := worst.mismatch) is not None:
                finite = math.isfinite(float(mismatch.got) + float(mismatch.expected))
                fault = Fault.WRONG_VALUES if finite else Fault.WRONG_NON_FINITE
                hint = _HINTS[number] if _difference(outcome) else ""
                return Verdict(ratio, fault, explain(mismatch) + hint, mismatch)
        if precision.deterministic and (difference := _difference(outcome)):
            reason = (
                f"not repeatable: two runs on the same inputs differ in {difference}. If that is "
                "meant, declare Precision(deterministic=False)"
            )
            return Verdict(ratio, Fault.NOT_REPEATABLE, reason)
        if precision != Precision() and all(judgement.says_nothing for judgement in judgements):
            raise BeyondPrecision("the bound would admit an output of zeros")
        return Verdict(ratio)

    def _judged(self, name: str, values: Array, precision: Precision) -> list[Judgement]:
        output, expected = self._outputs[name], self.expected[name]
        if output.repeat == 1:
            return [judge(name, values, expected, precision)]
        judgements = []
        copies = sampled_copies(output.repeat, math.prod(output.shape), values.itemsize)
        for copy, part in zip(copies, values, strict=True):
            judgement = judge(name, part, expected, precision)
            if (found := judgement.mismatch) is not None:
                start = copy * output.shape[0]
                index = (start + found.index[0], *found.index[1:])
                moved = replace(found, index=index, where=f"{found.where} from row {start}")
                judgement = replace(judgement, mismatch=moved)
            judgements.append(judgement)
        return judgements


_HINTS = (
    ". A second run with other poison around the arrays gave another result: look for a read "
    "outside an operand, a read of `out`, or a race",
    ". That was the second run, with large values around the arrays and, on CUDA, on a side "
    "stream: look for a read outside an operand, the wrong stream, or state kept between calls",
)


def _difference(outcome: Outcome) -> str | None:
    """Where two runs differ, if they do in more than the payload of a NaN."""
    for name, values in outcome.runs[0].items() if len(outcome.runs) > 1 else ():
        first, second = wide(values), wide(outcome.runs[1][name])
        differs = (first != second) | (np.signbit(first) != np.signbit(second))
        if count := np.count_nonzero(differs & ~(np.isnan(first) & np.isnan(second))):
            return f"{count} of {first.size} elements of {name}"
    return None
