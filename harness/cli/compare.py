"""`kernelgauge compare` and `kernelgauge history`: questions about stored results."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge.errors import UsageError
from kernelgauge.reports import compare as comparing
from kernelgauge.reports.comparison import COMPARISON_MARKDOWN, Comparison
from kernelgauge.reports.comparison_markdown import (
    MOST_ROWS,
    headline,
    not_compared,
    outcome,
    times,
)
from kernelgauge.reports.history import Series
from kernelgauge.reports.history import history as follow
from kernelgauge.reports.markdown import one_line
from kernelgauge.reports.reading import read_results
from kernelgauge.reports.results import to_json
from kernelgauge.reports.statistics import Verdict
from kernelgauge.reports.units import percent


def compare(
    base: Annotated[Path, typer.Argument(help="The earlier results folder or file.")],
    head: Annotated[Path, typer.Argument(help="The later one.")],
    out: Annotated[
        Path | None,
        typer.Option(help="Folder for comparison.md and comparison.json.", show_default="HEAD"),
    ] = None,
) -> None:
    """Compare two results folders. Exits 1 on a regression."""
    before, after = read_results(base), read_results(head)
    for results in (before, after):
        if not results.verdicts:
            _warn(results.warnings)
            raise UsageError(f"{results.source} holds no results, so there is nothing to compare")
    comparison = comparing.compare(before, after)
    if not comparison.shared:
        raise UsageError(f"{base} and {head} have no case in common on any backend")
    publish(comparison, out or (head if head.is_dir() else head.parent))
    raise typer.Exit(int(comparison.regressed))


def history(
    runs: Annotated[list[Path], typer.Argument(help="Results folders or files of one branch.")],
    json: Annotated[bool, typer.Option("--json", help="Print every series as JSON.")] = False,
) -> None:
    """Find the commits at which benchmarks stepped, and slow drift."""
    results = [read_results(path) for path in runs]
    _warn(warning for each in results for warning in each.warnings)
    followed = follow(results)
    if not followed:
        raise UsageError("these results hold no timed benchmark; `kernelgauge bench` writes them")
    if json:
        typer.echo(to_json(followed, indent=1))
        return
    moved = [series for series in followed if series.steps or series.drift]
    for series in moved:
        _print_series(series)
    typer.echo(f"{len(moved)} of {len(followed)} benchmarks moved in {len(results)} runs.")


def publish(comparison: Comparison, folder: Path) -> None:
    """Print a comparison, and write its Markdown and JSON."""
    _warn(comparison.warnings)
    for note in not_compared(comparison):
        typer.echo(one_line(note))
    _print_rows(
        [
            f"{case.change}: {case.op} {case.case} on {case.backend}: "
            + " -> ".join(outcome(case))
            + (f" ({case.reason})" if case.reason else "")
            for case in comparison.changes
        ]
    )
    for verdict in (Verdict.INCONCLUSIVE, Verdict.FASTER, Verdict.SLOWER):
        _print_rows(
            [
                f"{verdict}: {speed.op} {speed.case} on {speed.backend}: "
                + "{} -> {}, {} (interval {})".format(*times(speed))
                for speed in comparison.with_verdict(verdict)
            ]
        )
    typer.echo(headline(comparison))
    try:
        comparing.write_comparison(comparison, folder)
    except OSError as error:
        raise UsageError(f"cannot write to {folder} ({error.strerror}); use --out") from None
    typer.echo(f"Comparison: {folder / COMPARISON_MARKDOWN}")


def _print_rows(rows: Sequence[str]) -> None:
    for row in rows[:MOST_ROWS]:
        typer.echo(one_line(row, limit=600))
    if len(rows) > MOST_ROWS:
        typer.echo(f"... and {len(rows) - MOST_ROWS} more")


def _print_series(series: Series) -> None:
    device = f" ({series.device})" if series.device else ""
    typer.echo(one_line(f"{series.op} {series.case} on {series.backend}{device}"))
    for step in series.steps:
        where = f"at {step.commit or f'run {step.index + 1}'}"
        after = f", after {step.previous_commit}" if step.previous_commit else ""
        typer.echo("  " + one_line(f"stepped {percent(step.ratio)} {where}{after}"))
    if series.drift:
        typer.echo(f"  drifted {percent(series.drift)} over {len(series.points)} runs")


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {one_line(warning, limit=600)}", err=True)
