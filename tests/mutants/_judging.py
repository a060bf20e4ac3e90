"""Running one op's specimens over a tier, until every rule has made up its mind."""

from dataclasses import dataclass, field

import numpy as np

from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.faults import Fault
from kernelgauge.reports.results import Check, Status
from kernelgauge.settings import Settings
from tests.mutants._tolerances import TOLERANCES, comparable

OURS = "kernelgauge"
PLAIN, ALL = "plain random inputs", "kernelgauge's inputs"
ALONE = ((OURS, ALL),)
TABLE = tuple((rule, inputs) for rule in (OURS, *TOLERANCES) for inputs in (PLAIN, ALL))

_GUARDS_ONLY = (Fault.WROTE_OUTSIDE, Fault.CHANGED_INPUT)
# No fault is planted to cause one of these, so they show a specimen that is itself broken.
_ACCIDENTS = (
    Fault.EXCEPTION,
    Fault.COMPILE_ERROR,
    Fault.BAD_RESULT,
    Fault.OUT_OF_MEMORY,
    Fault.TIMEOUT,
    Fault.BROKEN_OP,
)
_EMULATED_GPU_FAULT = "KernelFault: "


@dataclass
class Record:
    """rejected: for each (rule, inputs), the smallest case that it rejected.
    accident: why the specimen's failure proves nothing, if so.
    """

    rejected: dict[tuple[str, str], Check] = field(default_factory=dict)
    passed: int = 0
    accident: str | None = None


class _Witness(Checker):
    """Keeps each kernel's outputs, for the tolerances to judge too."""

    outcome = None

    def _outcome(self, trial, backend):
        self.outcome = super()._outcome(trial, backend)
        return self.outcome

    def rejections(self, trial, backend, rules):
        """Those of the rules that reject the kernel on this case, and kernelgauge's verdict."""
        self.outcome = None
        check = self.judge(trial, backend)
        if check.status == Status.UNSUPPORTED:
            return set(), check
        ours, others = {OURS} if check.status.is_failure else set(), rules - {OURS}
        if self.outcome is None:
            return ours | (set() if check.fault in _GUARDS_ONLY else others), check
        outputs = self.outcome.runs[0].items() if others else ()
        pairs = [comparable(values, trial.expected[name]) for name, values in outputs]
        return ours | {r for r in others if not all(TOLERANCES[r](*p) for p in pairs)}, check

    def accident(self, trial, specimen, check, *, is_first):
        if check.fault in _ACCIDENTS and not check.reason.startswith(_EMULATED_GPU_FAULT):
            return f"{check.case}: {check.reason}"
        if specimen.original and is_first:
            control = self.judge(trial, specimen.original)
            if control.status != Status.PASS:
                return f"{check.case} does not pass without the edit either: {control.reason}"
        return None


def _size(case):
    return case.elements() * getattr(case, "repeat", 1)


@np.errstate(all="ignore")
def score(chosen, cells=ALONE, *, seed=0, keep=lambda case: True):
    """A `Record` by name, for specimens of one op and tier. `keep` chooses among the cases."""
    op, tier = registry.op(chosen[0].op), chosen[0].tier
    records = {specimen.name: Record() for specimen in chosen}
    here, apart = (Settings(tier=tier, seed=seed, isolate=isolate) for isolate in (False, True))
    with _Witness(here) as in_process, _Witness(apart) as isolated:
        for case in sorted(filter(keep, op.cases(tier)), key=_size):
            trial = in_process.trial(op, case)  # nothing is computed unless a specimen needs it
            is_plain = getattr(case, "data", None) == getattr(op.case, "data", None)
            applying = [cell for cell in cells if is_plain or cell[1] == ALL]
            for specimen in chosen:
                record = records[specimen.name]
                undecided = [cell for cell in applying if cell not in record.rejected]
                if not undecided or record.accident:
                    continue
                witness = isolated if specimen.isolated else in_process
                rules, check = witness.rejections(trial, specimen.name, {r for r, _ in undecided})
                record.passed += check.status == Status.PASS
                if check.status.is_failure:
                    is_first = (OURS, ALL) in undecided
                    record.accident = witness.accident(trial, specimen, check, is_first=is_first)
                record.rejected.update((cell, check) for cell in undecided if cell[0] in rules)
    for record in records.values():
        if not (record.passed or record.rejected):
            record.accident = "it took no case"
    return records
