"""The results as the page's scripts read them (see `scripts/data.js`).

Tables are stored by column and repeated text is stored once, which is what lets 200,000 results
compress to a few megabytes.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from kernelgauge.reports.comparison import Comparison
from kernelgauge.reports.findings import Finding
from kernelgauge.reports.history import Series
from kernelgauge.reports.merge import Merged
from kernelgauge.reports.results import Bench, Check, Status, to_json

LONGEST_REASON = 4000
# Past this many characters of reasons and pictures, further cases point to the results file.
DETAIL_BUDGET = 4_000_000
LEFT_OUT = "The details are in results.jsonl: this report has no room for more of them."
# Stands for the case's id in a rerun command, so that a backend's commands are all one text.
_CASE_MARK = "\0"


def shortened(reason: str) -> str:
    """Keeps both ends, since a traceback names its error last."""
    half = LONGEST_REASON // 2
    return reason if len(reason) <= LONGEST_REASON else f"{reason[:half]}\n…\n{reason[-half:]}"


def payload(merged: Merged, found: Sequence[Finding], comparisons: Sequence[Comparison]) -> str:
    by_op: dict[str, list[Check]] = defaultdict(list)
    for verdict in merged.verdicts:
        by_op[verdict.op].append(verdict)
    details = _Details()
    # Every finding's first cases get their details before any finding's later ones.
    turns = [(turn, check) for one in found for turn, check in enumerate(one.checks)]
    for _, check in sorted(turns, key=lambda item: item[0]):
        details.index(check)
    numbers = {id(check): number for number, one in enumerate(found, 1) for check in one.checks}
    places = {column.label: place for place, column in enumerate(merged.columns)}
    ops = [_op(name, by_op[name], places, numbers, details) for name in sorted(by_op)]
    return to_json(
        {
            "columns": [
                {"label": one.label, "device": one.device.device} for one in merged.columns
            ],
            "ops": ops,
            "details": details.entries,
            "caseMark": _CASE_MARK,
            "speeds": [speed for comparison in comparisons for speed in comparison.speeds],
            "series": [_series(series) for series in merged.series],
        }
    )


class _Details:
    """The texts that go with results, each distinct set once."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self._places: dict[object, int] = {}
        self._room = DETAIL_BUDGET

    def index(self, check: Check) -> int:
        rerun = check.rerun and check.case and check.rerun.replace(check.case, _CASE_MARK)
        brief = {
            "fault": check.fault,
            "precision": check.precision,
            "defect": check.defect,
            "rerun": rerun,
        }
        reason, mismatch = check.reason and shortened(check.reason), check.mismatch
        key = (*brief.values(), reason, mismatch)
        if key not in self._places and (reason or mismatch):
            self._room -= len(to_json((reason, mismatch)))
            if self._room < 0:
                reason, mismatch = LEFT_OUT, None
                key = (*brief.values(), reason, mismatch)
        if key not in self._places:
            self._places[key] = len(self.entries)
            self.entries.append({**brief, "reason": reason, "mismatch": mismatch})
        return self._places[key]


def _rounded(value: float | None, digits: int = 4) -> float | None:
    # The limit keeps the largest floats from rounding up to infinity, which JSON cannot hold.
    return None if value is None else float(f"{min(value, 1e300):.{digits}g}")


def _op(
    name: str,
    verdicts: Sequence[Check],
    places: Mapping[str, int],
    finding_numbers: Mapping[int, int],
    details: _Details,
) -> dict[str, Any]:
    cases = {verdict.case: verdict.axes for verdict in verdicts}
    cases |= {verdict.case: verdict.axes for verdict in verdicts if verdict.axes}
    numbers = {case: number for number, case in enumerate(cases)}
    axis_names = dict.fromkeys(axis for axes in cases.values() for axis in axes)
    return {
        "name": name,
        "cases": list(cases),
        "axes": [[axis, [axes.get(axis) for axes in cases.values()]] for axis in axis_names],
        "case": [numbers[verdict.case] for verdict in verdicts],
        "column": [places[verdict.backend] for verdict in verdicts],
        "status": [verdict.status for verdict in verdicts],
        "ratio": [_rounded(verdict.ratio, 3) for verdict in verdicts],
        "detail": [details.index(verdict) for verdict in verdicts],
        "finding": [finding_numbers.get(id(verdict), 0) for verdict in verdicts],
        "bench": [_bench(verdict) if isinstance(verdict, Bench) else 0 for verdict in verdicts],
    }


def _bench(bench: Bench) -> dict[str, Any]:
    is_timed = not bench.status.is_failure and bench.status is not Status.UNSUPPORTED
    return {
        "name": bench.name,
        "sweep": bench.sweep,
        "method": bench.method,
        "bytes": bench.bytes,
        "flops": bench.flops,
        "peakBytes": _rounded(bench.peak_bytes_s),
        "peakFlops": _rounded(bench.peak_flops_s),
        "seconds": _rounded(bench.median_s) if is_timed else None,
        "roofline": _rounded(bench.roofline, 3),
    }


def _series(series: Series) -> dict[str, Any]:
    return {
        "op": series.op,
        "case": series.case,
        "backend": series.backend,
        "device": series.device,
        "commits": [(point.commit or "unknown")[:10] for point in series.points],
        "days": [point.started[:10] for point in series.points],
        "seconds": [_rounded(point.median_s) for point in series.points],
        "steps": [{"index": step.index, "ratio": step.ratio} for step in series.steps],
        "drift": series.drift,
    }
