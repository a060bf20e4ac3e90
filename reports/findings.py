"""Grouping failures by what they share, so that each bug reads as one finding."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelgauge.reports.results import Check, Status
from kernelgauge.reports.rules import Evidence, Rule
from kernelgauge.reports.terms import Flags

_MOST_RULES = 8
_PASSES_FOR_A_STRAGGLER = 3
_EXCEPTION_TYPE = re.compile(r"[\w.]{0,80}(?:Error|Exception)\b")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Cases that fail in the same way on one kernel, under one condition.

    `condition` holds for every one of `checks`. If passing cases meet it too, `passing` counts
    them and the text says so. It is empty when nothing sets these cases apart.

    A known defect is one finding over all of its ops and backends, with no condition, since its
    entry states the cause. Its `op`, `backend` and `fault` are the example's.
    """

    op: str
    backend: str
    status: Status
    fault: str | None
    checks: tuple[Check, ...]
    example: Check  # the smallest of `checks`
    condition: str
    passing: int = 0


def findings(checks: Iterable[Check]) -> list[Finding]:
    """The failures, largest group first, and after them the `known` ones."""
    by_kernel: dict[tuple[str, str], list[Check]] = defaultdict(list)
    by_defect: dict[object, list[Check]] = defaultdict(list)
    for check in checks:
        if check.status is Status.KNOWN:
            by_defect[check.defect or (check.op, check.backend)].append(check)
        if check.status is not Status.UNSUPPORTED:
            by_kernel[check.op, check.backend].append(check)
    found = [finding for ran in by_kernel.values() for finding in _kernel_findings(ran)]
    found += map(_finding, by_defect.values())
    return sorted(
        found,
        key=lambda one: (
            one.status is Status.KNOWN,
            -len(one.checks),
            one.op,
            one.backend,
            one.example.case,
        ),
    )


def _kernel_findings(ran: Sequence[Check]) -> Iterator[Finding]:
    if not any(check.status.is_failure for check in ran):
        return
    # Workers finish in any order, and ties between rules must not depend on it.
    ran = sorted(ran, key=lambda check: check.case)
    passing = np.array([check.status is Status.PASS for check in ran])
    evidence = Evidence([check.axes for check in ran], passing)
    by_symptom: dict[object, Flags] = defaultdict(lambda: np.zeros_like(passing))
    for index, check in enumerate(ran):
        if check.status.is_failure:
            by_symptom[_symptom(check)][index] = True
    for failing in by_symptom.values():
        for members, rule in _split(evidence, failing):
            checks = [ran[index] for index in np.flatnonzero(members)]
            also_pass = int((rule.selects & passing).sum()) if rule.terms else 0
            condition = evidence.describe(rule)
            if also_pass:
                condition += f" (but {also_pass:,} of the cases like this passed)"
            elif len(checks) == len(ran) > 1:
                condition = "every case that ran"
            yield _finding(checks, condition, also_pass)


def _finding(checks: Sequence[Check], condition: str = "", passing: int = 0) -> Finding:
    checks = sorted(checks, key=lambda check: (check.case, check.backend))
    example = min(checks, key=_size)
    return Finding(
        op=example.op,
        backend=example.backend,
        status=example.status,
        fault=example.fault,
        checks=tuple(checks),
        example=example,
        condition=condition,
        passing=passing,
    )


def _symptom(check: Check) -> object:
    raised = _EXCEPTION_TYPE.match(check.reason or "")
    return check.status, check.fault, raised and raised.group()


def _split(evidence: Evidence, failing: Flags) -> list[tuple[Flags, Rule]]:
    """Takes off the failures that the best rule selects, again and again."""
    groups: list[tuple[Flags, Rule]] = []
    for attempt in range(1, _MOST_RULES + 1):
        rule = evidence.best_rule(failing, whole=attempt == _MOST_RULES)
        members = failing & rule.selects
        is_exact = not (rule.selects & evidence.passing).any()
        if is_exact or not _absorb(evidence, groups, members):
            groups.append((members, rule))
        failing = failing & ~members
        if not failing.any():
            break
    return groups


def _absorb(evidence: Evidence, groups: list[tuple[Flags, Rule]], stragglers: Flags) -> bool:
    """Adds failures without a clean rule of their own to a group that they lie just outside of.

    A bug whose error is near the bound fails always at the heart of its condition and only
    sometimes at the edge. Most cases that meet the wider condition must still fail, and it may
    take in only a few more passes: otherwise the stragglers are likelier to be another bug.
    """
    for place, (members, narrower) in enumerate(groups):
        joined = members | stragglers
        rule = evidence.best_rule(joined, whole=True)
        passes = rule.selects & evidence.passing
        is_close = (passes & ~narrower.selects).sum() <= _PASSES_FOR_A_STRAGGLER * stragglers.sum()
        if rule.terms and is_close and joined.sum() >= passes.sum():
            groups[place] = joined, rule
            return True
    return False


def _size(check: Check) -> tuple[float, int]:
    """Orders cases by the product of their sizes, then by how few axes leave their default."""
    sizes = (value for value in check.axes.values() if isinstance(value, int) and value > 1)
    return sum(map(math.log2, sizes)), len(check.case)
