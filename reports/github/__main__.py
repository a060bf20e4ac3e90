"""One command for each workflow step. Exit status: 0 all well, 1 a failed run, 2 a failed step."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from kernelgauge.reports.github import gate, publishing, reporter
from kernelgauge.reports.github.archive import Archive
from kernelgauge.reports.github.errors import StepError
from kernelgauge.reports.github.job import Job
from kernelgauge.reports.github.plan import Plan
from kernelgauge.reports.markdown import one_line
from kernelgauge.reports.reading import ResultsError

# Typer's own tracebacks can show local variables, and the token is one.
app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
_job = Job(os.environ)


@app.command("gate")
def gate_step() -> None:
    """Act on a /run-checks comment. Sets the output `plan` if there is something to run."""
    print(gate.gate(_job))


@app.command("plan")
def plan_step() -> None:
    """Set the output `plan` to a whole run of the workflow's own commit."""
    _job.hand_on(Plan(commit=_job.variable("GITHUB_SHA"), runners=_job.runners()))


@app.command("render")
def render_step(results: Path, page: Path) -> None:
    """Write the HTML report, if any results can be read."""
    evidence = reporter.evidence_in(results, _job)
    if evidence.runs:
        reporter.write_page(evidence, page)


@app.command("report")
def report_step(results: Path) -> None:
    """Give the verdict to the pull request, as a status and a comment."""
    raise typer.Exit(0 if reporter.report(_job, results) else 1)


@app.command("judge")
def judge_step(results: Path) -> None:
    """Give the verdict as the job's summary."""
    raise typer.Exit(0 if reporter.judge(_job, results) else 1)


@app.command("publish")
def publish_step(results: Path, site: Path) -> None:
    """Add the benchmarks to the history branch, and write the site."""
    publishing.publish(_job, results, site, Archive(Path.cwd()))


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="python -m kernelgauge.reports.github")
    except (StepError, ResultsError) as error:
        # On one line, so that no text from a results file can start a workflow command.
        print(f"::error::{one_line(str(error), 2000).replace('%', '%25')}")
        sys.exit(2)


if __name__ == "__main__":
    main()
