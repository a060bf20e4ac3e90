"""From a failing case to a smallest one, and to the axes that make it fail."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from kernelgauge.case import Case, axes_of, defaults
from kernelgauge.faults import Fault
from kernelgauge.op import Op
from kernelgauge.reports.findings import findings
from kernelgauge.reports.results import Check, Status

_TILES = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096, 65536)
# A probe may be larger than the smallest case, but not so large that it is slow.
_LARGEST_PROBE, _LARGEST_SECOND_PROBE = 1 << 21, 1 << 20


def fails(check: Check) -> bool:
    return check.status.is_failure or check.status == Status.KNOWN


def _symptom(check: Check) -> str | None:
    """What a simpler case must keep, or a kernel's refusal of tiny sizes would pass for its bug."""
    return Fault.WRONG_VALUES if check.fault == Fault.WRONG_NON_FINITE else check.fault


class Shrinker:
    """Every step reruns the real kernel. Past the time budget, it keeps what it has."""

    def __init__(self, op: Op[Any], check: Callable[[Case], Check], seconds: float) -> None:
        self._op = op
        self._check = check
        self._deadline = time.monotonic() + seconds
        self.checks: dict[Case, Check] = {}

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def result(self, case: Case) -> Check:
        if case not in self.checks:
            self.checks[case] = self._check(case)
        return self.checks[case]

    def smallest(self, case: Case) -> Case:
        """A case that fails in the same way, and that no single step makes simpler."""
        symptom = _symptom(self.result(case))
        while True:
            steps = (step for step in _simpler(case) if step.valid() and not self.out_of_time)
            found = next((step for step in steps if _symptom(self.result(step)) == symptom), None)
            if found is None:
                return case
            case = found

    def _probed(self, case: Case, start: Case, axis: str, value: Any) -> Check | None:
        """The result with one axis changed, unless that case cannot run or fails in another way."""
        symptom, check = _symptom(self.result(case)), None
        # In a tiny case a bug can hide by chance, so a pass is tried again in the first case.
        limits = ((case, max(_LARGEST_PROBE, 2 * case.elements())), (start, _LARGEST_SECOND_PROBE))
        for around, limit in limits:
            probe = replace(around, **{axis: value})
            if self.out_of_time or not probe.valid() or probe.elements() > limit:
                break
            result = self.result(probe)
            if _symptom(result) == symptom:
                return result
            if result.status != Status.PASS:
                break
            check = result
        return check

    def conditions(self, case: Case, start: Case | None = None) -> list[str]:
        """What must hold of each axis for the failure to show, varying one axis at a time.

        start: the case that `case` was shrunk from.
        """
        said = []
        for axis, seen in self._op.axis_values("quick").items():
            own = getattr(case, axis)
            values = [value for value in _probes(own, seen) if value != own]
            probed = (self._probed(case, start or case, axis, value) for value in values)
            ran = [self.result(case), *filter(None, probed)]
            if any(check.status == Status.PASS for check in ran):
                # As one kind of failure on one axis, so that they make one finding about it.
                alike = [
                    replace(
                        check,
                        status=Status.FAIL if fails(check) else check.status,
                        axes={axis: check.axes[axis]},
                        fault=None,
                        reason=None,
                    )
                    for check in ran
                ]
                parts = [found.condition for found in findings(alike) if found.condition]
                failing = ", ".join(str(check.axes[axis]) for check in ran if fails(check))
                said.append(" or ".join(parts) or f"{axis} in ({failing})")
        return said


def _simpler(case: Case) -> Iterator[Case]:
    """Boldest first. An integer only ever gets smaller, so the search ends."""
    plain = defaults(type(case))
    axes = axes_of(case)
    unusual = [
        axis
        for axis, value in axes.items()
        if value != plain[axis] and (type(value) is not int or value > plain[axis])
    ]
    for axis in unusual:
        yield replace(case, **{axis: plain[axis]})
    for axis, value in sorted(axes.items(), key=lambda item: -_size(item[1])):
        for smaller in _smaller(value) if type(value) is int else ():
            yield replace(case, **{axis: smaller})
    # Some axes can only move together, such as a mask and its form.
    for pair in combinations(unusual, 2):
        yield replace(case, **{axis: plain[axis] for axis in pair})


def _size(value: Any) -> int:
    return value if type(value) is int else 0


def _smaller(value: int) -> list[int]:
    """Small sizes, those with the same tail, and steps of a binary search for a threshold."""
    same_tail = {value % tile + extra for tile in _TILES for extra in (0, tile)}
    halving = {value - (value >> shift) for shift in range(1, value.bit_length())}
    return sorted(n for n in {1, 2, 3, value - 1, *same_tail, *halving} if 0 < n < value)


def _probes(value: Any, seen: list[Any]) -> list[Any]:
    if type(value) is not int or len(seen) == 1:
        return seen
    around = [value + step for step in (-2, -1, 1, 2, 3, 5)]
    by_tile = [value + tile * times for tile in _TILES[1:8] for times in (1, 3)]
    return sorted({n for n in (*seen, *around, *by_tile) if n > 0 or n in seen})
