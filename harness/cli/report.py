"""`kernelgauge report`: one HTML file from any number of results folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge.errors import UsageError
from kernelgauge.reports.comparison import COMPARISON_JSON, read_comparison
from kernelgauge.reports.html.page import render
from kernelgauge.reports.markdown import one_line
from kernelgauge.reports.merge import merge
from kernelgauge.reports.reading import read_results
from kernelgauge.reports.results import REPORT_FILE, RESULTS_FILE

_LONGEST_WARNING = 1000


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Folders that run, bench or compare wrote."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        REPORT_FILE
    ),
) -> None:
    """Merge runs from any machines, shards and commits into one HTML file."""
    folders = list({folder.resolve(): folder for folder in folders}.values())
    _check_destination(out, folders)
    compared = [folder for folder in folders if (folder / COMPARISON_JSON).is_file()]
    runs = {
        folder: read_results(folder)
        for folder in folders
        if folder not in compared or (folder / RESULTS_FILE).exists()
    }
    if not runs:
        raise UsageError(f"no folder has a {RESULTS_FILE}: add the one that run or bench wrote")
    merged = merge(list(runs.values()))
    # An earlier commit's comparison says nothing about today's code.
    comparisons = [
        read_comparison(folder)
        for folder in compared
        if folder not in runs or any(runs[folder] is results for results in merged.runs)
    ]
    page = render(merged, comparisons)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(page)
    except OSError as error:
        raise UsageError(f"cannot write {out}: {error.strerror}") from None
    for kind, messages in (("warning", merged.gaps), ("note", merged.notes)):
        for message in messages:
            typer.echo(f"{kind}: {one_line(message, _LONGEST_WARNING)}", err=True)
    typer.echo(f"Report: {out}")


def _check_destination(out: Path, folders: Sequence[Path]) -> None:
    if out.is_dir():
        raise UsageError(f"--out {out} is a folder: name a file, such as {out / REPORT_FILE}")
    is_input = any(out.resolve() == folder.resolve() for folder in folders)
    if is_input or out.name in (RESULTS_FILE, COMPARISON_JSON):
        raise UsageError(f"--out {out} would overwrite results: name an HTML file")
