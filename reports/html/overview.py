"""What the page says before any script runs: its headline, its grid and its stale defects."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from kernelgauge.reports.comparison import CaseChange, Change, Comparison
from kernelgauge.reports.findings import Finding
from kernelgauge.reports.history import Series
from kernelgauge.reports.merge import Merged
from kernelgauge.reports.results import Check, Status
from kernelgauge.reports.statistics import Verdict

_MOST_STEPS = 10
# The grid counts a crash and a timeout as failed.
OUTCOMES = {status: Status.FAIL if status.is_failure else status for status in Status}


@dataclass(frozen=True)
class Headline:
    tone: Literal["bad", "unsure", "good"]
    text: str


@dataclass(frozen=True)
class StaleDefect:
    """A known-defect entry whose cases all pass."""

    defect: str
    backend: str
    passes: int


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def grid(verdicts: Iterable[Check]) -> dict[str, dict[str, Counter[Status]]]:
    """Outcomes by op and column. A column with no result for an op is not among that op's."""
    cells: dict[str, dict[str, Counter[Status]]] = defaultdict(lambda: defaultdict(Counter))
    for verdict in verdicts:
        cells[verdict.op][verdict.backend][OUTCOMES[verdict.status]] += 1
    return {op: dict(cells[op]) for op in sorted(cells)}


def headline(
    merged: Merged,
    totals: Counter[Status],
    found: Sequence[Finding],
    comparisons: Sequence[Comparison],
) -> Headline:
    """Good only when something passed and nothing is wrong or missing."""
    if problems := list(_problems(totals, found, comparisons)):
        return Headline("bad", "; ".join(problems))
    passed, known = totals[Status.PASS], totals[Status.KNOWN]
    if not passed and not known:
        return Headline("unsure", "No case ran")
    if merged.gaps:
        return Headline("unsure", f"Incomplete: {passed:,} passed, but results are missing")
    if known:
        text = f"No new failures: {passed:,} passed, {known:,} known to fail"
        return Headline("good" if passed else "unsure", text)
    return Headline("good", f"{counted(passed, 'case')} passed, none failed")


def _problems(
    totals: Counter[Status], found: Sequence[Finding], comparisons: Sequence[Comparison]
) -> Iterator[str]:
    if failed := totals[Status.FAIL]:
        groups = sum(finding.status.is_failure for finding in found)
        yield f"{counted(failed, 'failure')} in {counted(groups, 'finding')}"
    if slower := sum(len(one.with_verdict(Verdict.SLOWER)) for one in comparisons):
        yield f"{counted(slower, 'benchmark')} slower"
    worse = [case for one in comparisons for cases in worsened_cases(one) for case in cases]
    if failed:  # which has counted these already
        worse = [case for case in worse if not (case.head_status and case.head_status.is_failure)]
    if worse:
        yield f"{counted(len(worse), 'case')} worse than in the base"


def worsened_cases(comparison: Comparison) -> list[list[CaseChange]]:
    """One list for each kind of change on each kernel."""
    groups: dict[object, list[CaseChange]] = defaultdict(list)
    for case in comparison.changes:
        if case.change is not Change.FIXED:
            groups[case.change, case.op, case.backend].append(case)
    return list(groups.values())


def latest_steps(history: Sequence[Series]) -> list[tuple[int, Series]]:
    """The series that stepped most recently, each with its place in `history`."""
    stepped = [(number, series) for number, series in enumerate(history) if series.steps]
    stepped.sort(key=lambda item: len(item[1].points) - item[1].steps[-1].index)
    return stepped[:_MOST_STEPS]


def stale_defects(verdicts: Iterable[Check]) -> list[StaleDefect]:
    selected: dict[tuple[str, str], list[Status]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.defect and verdict.status is not Status.UNSUPPORTED:
            selected[verdict.defect, verdict.backend].append(verdict.status)
    return [
        StaleDefect(defect, backend, len(statuses))
        for (defect, backend), statuses in selected.items()
        if set(statuses) == {Status.PASS}
    ]
