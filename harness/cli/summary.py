"""What a run prints when it ends, and its exit status."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

import typer
from rich.text import Text

from kernelgauge.cli.terminal import say, table
from kernelgauge.errors import UsageError
from kernelgauge.reports.findings import Finding, findings
from kernelgauge.reports.results import REPORT_FILE, Check, Device, Results, Status

_MOST_FINDINGS = 20
_MOST_REASON_LINES = 24
_STYLES = {Status.PASS: "green", Status.UNSUPPORTED: "dim", Status.KNOWN: "yellow"}


def exit_status(results: Results) -> int:
    statuses = {check.status for check in results.verdicts}
    if any(status.is_failure for status in statuses) or results.unfinished:
        return 1
    return 0 if statuses - {Status.UNSUPPORTED} else 2


def conclude(results: Results, *, interrupted: bool, require_gpu: bool) -> NoReturn:
    status = 130 if interrupted else exit_status(results)
    if status == 0 and require_gpu and not _gpu_took_part(results):
        raise UsageError("--require-gpu: no case ran on a GPU")
    raise typer.Exit(status)


def _gpu_took_part(results: Results) -> bool:
    gpus = {name for name, device in results.run.backends.items() if device.gpu}
    return any(c.backend in gpus and c.status != Status.UNSUPPORTED for c in results.verdicts)


def show(results: Results, folder: Path) -> None:
    checks, run = results.verdicts, results.run
    _grid(checks, run.backends)
    show_backends(run.backends, run.absent)
    found = findings(checks)
    failures = [finding for finding in found if finding.status.is_failure]
    shown: set[str | None] = set()
    for finding in failures[:_MOST_FINDINGS]:
        _finding(finding, repeated=finding.example.reason in shown)
        shown.add(finding.example.reason)
    if len(failures) > _MOST_FINDINGS:
        say(f"\n{len(failures) - _MOST_FINDINGS} more findings are in the report.")
    say()
    _defects(checks)
    _idle(checks)
    if unchecked := run.backends.keys() - {check.backend for check in checks}:
        say(f"No case was checked on {', '.join(sorted(unchecked))}.", "yellow")
    if not _gpu_took_part(results):
        say("No GPU took part in this run.", "yellow")
    if results.unfinished:
        say(f"Unfinished: {len(checks)} of {run.planned} checks ran.", "bold red")
    seconds = (datetime.now(UTC) - datetime.fromisoformat(run.started)).total_seconds()
    say(f"{_counts(checks, ', ').plain or 'Nothing ran'} in {seconds:.0f} s", "bold")
    if exit_status(results) == 2:
        say("kernelgauge: no case ran: every selected case is unsupported", stderr=True)
    say(f"Report: {folder / REPORT_FILE}")


def show_backends(present: Mapping[str, Device], absent: Mapping[str, str]) -> None:
    for name, device in present.items():
        versions = [f"{library} {version}" for library, version in device.versions.items()]
        say(f"{name}: {', '.join(filter(None, (device.device, device.driver, *versions)))}")
    for name, remedy in absent.items():
        say(f"{name}: absent. {remedy}", "dim")


def _counts(checks: Sequence[Check], between: str) -> Text:
    counts = Counter(check.status for check in checks)
    parts = [Text(f"{counts[s]} {s}", _STYLES.get(s, "bold red")) for s in Status if counts[s]]
    return Text(between).join(parts)


def _grid(checks: Sequence[Check], backends: Mapping[str, Device]) -> None:
    cells: dict[str, dict[str, list[Check]]] = defaultdict(lambda: defaultdict(list))
    for check in checks:
        cells[check.op][check.backend].append(check)
    columns = [name for name in backends if any(name in row for row in cells.values())]
    rows: list[list[str | Text]] = [
        [op, *(_counts(row[name], "\n") or "-" for name in columns)]
        for op, row in sorted(cells.items())
    ]
    if rows:
        table(["op", *columns], rows)
        say()


def _finding(finding: Finding, *, repeated: bool) -> None:
    example, count = finding.example, len(finding.checks)
    say()
    cases = f"{count} case{'' if count == 1 else 's'}"
    title = f"{finding.status.upper()} {finding.op} on {finding.backend}"
    say(f"{title}: {finding.fault}, {cases}", "bold red")
    if finding.condition:
        say(f"  when: {finding.condition}")
    say(f"  case: {example.case}")
    lines = ["The same message as above."] if repeated else (example.reason or "").splitlines()
    say(textwrap.indent("\n".join(lines[:_MOST_REASON_LINES]), "  "))
    if example.precision:
        say(f"  declared: {example.precision}")
    say(f"  rerun: {example.rerun}", "cyan")


def _defects(checks: Sequence[Check]) -> None:
    selected: dict[str, Counter[Status]] = defaultdict(Counter)
    for check in checks:
        if check.defect is not None:
            selected[check.defect][check.status] += 1
    for defect, counts in selected.items():
        if known := counts[Status.KNOWN]:
            say(f"Known defect {defect}: {known} of the {counts.total()} cases it selects fail.")
        else:
            say(
                f"Known defect {defect} no longer fails: its {counts.total()} cases pass.", "yellow"
            )


def _idle(checks: Sequence[Check]) -> None:
    """A kernel that declined everything has not been checked, however green the rest is."""
    kernels: dict[tuple[str, str], list[Check]] = defaultdict(list)
    for check in checks:
        kernels[check.op, check.backend].append(check)
    for (op, backend), own in kernels.items():
        if all(check.status == Status.UNSUPPORTED for check in own):
            reason = Counter(check.reason for check in own).most_common(1)[0][0]
            say(f"No case of {op} ran on {backend}: {reason}", "yellow")
