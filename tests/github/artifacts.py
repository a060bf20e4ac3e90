"""Writes what a GPU job would leave, and makes the git repositories that the tests need."""

import subprocess

from kernelgauge.reports.compare import compare, write_comparison
from kernelgauge.reports.results import Bench, Check, Results, ResultsWriter, Run, Status
from tests.github.standin import HEAD, MERGE_BASE


def check(case="f32", status=Status.PASS, **fields):
    return Check(**{"op": "rope", "backend": "cupy", "case": case, "status": status, **fields})


def bench(seconds=1e-3, case="decode"):
    samples = tuple(seconds * (1 + index / 1e4) for index in range(30))
    return Bench(
        op="rope",
        case=case,
        backend="cupy",
        status=Status.PASS,
        median_s=samples[15],
        samples_s=samples,
    )


def write_results(folder, verdicts, **run):
    writer = ResultsWriter(folder, Run(**{"commit": HEAD, "planned": len(verdicts), **run}))
    for verdict in verdicts:
        writer.write(verdict)
    writer.close()


def write_leg(folder, checks=None, seconds=1e-3, head=HEAD, base=MERGE_BASE, **run):
    """A runner's files. They pass unless told otherwise; the base took a millisecond."""
    write_results(folder / "check", [check()] if checks is None else checks, commit=head, **run)
    write_results(folder / "bench", [bench(seconds)], commit=head, command="bench", **run)
    before = Results(Run(commit=base), benches=(bench(),))
    after = Results(Run(commit=head), benches=(bench(seconds),))
    write_comparison(compare(before, after), folder / "bench")


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *settings, "-c", "commit.gpgsign=false", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit_all(folder):
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", "A change")
    return git(folder, "rev-parse", "HEAD")
