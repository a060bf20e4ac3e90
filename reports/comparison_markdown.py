"""A comparison as Markdown: the verdict first, then what is worse, then the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kernelgauge.reports.comparison import CaseChange, Change, Comparison, SpeedChange
from kernelgauge.reports.markdown import code, escape, table
from kernelgauge.reports.statistics import Verdict
from kernelgauge.reports.units import duration, percent

MOST_ROWS = 50


def comparison_markdown(comparison: Comparison, most_rows: int = MOST_ROWS) -> str:
    """Each table stops at `most_rows`, and says how many it left out."""
    return "\n\n".join(_blocks(comparison, most_rows)) + "\n"


def headline(comparison: Comparison) -> str:
    """Such as "Regression: 1 slower, 40 same". It holds no text from the results."""
    counts = [(len(comparison.with_change(change)), change.value) for change in Change]
    counts += [(len(comparison.with_verdict(verdict)), verdict.value) for verdict in Verdict]
    counts += [(len(comparison.with_verdict(None)), "not comparable")]
    found = ", ".join(f"{count} {what}" for count, what in counts if count)
    outcome = "Regression" if comparison.regressed else "No regression"
    return f"{outcome}: {found or f'{comparison.shared} cases unchanged'}"


def interval(speed: SpeedChange) -> str:
    if speed.low is None or speed.high is None:
        return "none"
    return f"{percent(speed.low)} to {percent(speed.high)}"


def outcome(case: CaseChange) -> tuple[str, str]:
    """What base and head made of a case."""
    if case.change is Change.LESS_ACCURATE:
        return (
            f"{case.base_ratio or 0:.2g} of the bound",
            f"{case.head_ratio or 0:.2g} of the bound",
        )
    return case.base_status or "absent", case.head_status or "absent"


def not_compared(comparison: Comparison) -> Iterator[str]:
    """Why some benchmarks have no verdict: a sentence for each backend and reason."""
    reasons = Counter((speed.backend, speed.reason) for speed in comparison.with_verdict(None))
    for (backend, reason), count in reasons.items():
        yield f"No speed verdict for {count} on {backend}, because of {reason}."


def _blocks(comparison: Comparison, most_rows: int) -> Iterator[str]:
    yield f"### {headline(comparison)}"
    yield f"Base {code(comparison.base.label)}, head {code(comparison.head.label)}."
    for note in (*comparison.warnings, *not_compared(comparison))[:most_rows]:
        yield f"> {escape(note)}"
    for change in Change:
        rows = [
            [*_names(case), *outcome(case), escape(case.reason or "")]
            for case in comparison.with_change(change)[:most_rows]
        ]
        total = len(comparison.with_change(change))
        yield from _section(change, ("Base", "Head", "Reason"), rows, total)
    for verdict in (Verdict.SLOWER, Verdict.FASTER, Verdict.INCONCLUSIVE):
        speeds = comparison.with_verdict(verdict)
        largest_first = speeds[::-1] if verdict is Verdict.FASTER else speeds
        rows = [[*_names(speed), *times(speed)] for speed in largest_first[:most_rows]]
        yield from _section(verdict, ("Base", "Head", "Time", "Interval"), rows, len(speeds))


def times(speed: SpeedChange) -> tuple[str, str, str, str]:
    """Base, head, the change and its interval."""
    change = "" if speed.ratio is None else percent(speed.ratio)
    return duration(speed.base_s), duration(speed.head_s), change, interval(speed)


def _names(row: SpeedChange | CaseChange) -> tuple[str, str, str]:
    return code(row.op), code(row.case), code(row.backend)


def _section(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], total: int
) -> Iterator[str]:
    if total:
        yield f"#### {title.capitalize()} ({total})"
        yield table(("Op", "Case", "Backend", *columns), rows)
    if total > len(rows):
        yield f"And {total - len(rows)} more, in `comparison.json`."
