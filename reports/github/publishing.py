"""A run of the main branch: its benchmarks join the history, and the site shows both."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from kernelgauge.reports.github.archive import Archive
from kernelgauge.reports.github.errors import StepError
from kernelgauge.reports.github.job import Job
from kernelgauge.reports.github.reporter import evidence_in, write_page
from kernelgauge.reports.reading import ResultsError, read_results
from kernelgauge.reports.results import RESULTS_FILE, Results

# Of each runner. The branch keeps them all.
MOST_RUNS_SHOWN = 100


def publish(job: Job, folder: Path, site: Path, archive: Archive) -> None:
    evidence, commit = evidence_in(folder, job), job.plan().commit
    if not evidence.runs:
        raise StepError("there are no results to publish. " + " ".join(evidence.problems))
    # Run ids grow, so padded ones sort by age. A rerun replaces its own file.
    entry = f"{job.run_id:020}-{commit}.jsonl"
    files = {
        f"{leg.runner}/{entry}": folder / leg.bench.source / RESULTS_FILE
        for leg in evidence.legs
        if leg.bench and not leg.bench.unfinished
    }
    if files:
        archive.add(files, f"Record the benchmarks of {commit}")
    runners = {leg.runner for leg in evidence.legs}
    write_page(evidence, site / "index.html", list(_earlier(archive, runners, entry)))


def _earlier(archive: Archive, runners: Collection[str], entry: str) -> Iterator[Results]:
    if (tip := archive.fetch()) is None:
        return
    kept = defaultdict(list)
    for name in archive.names(tip):
        runner, _, other = name.partition("/")
        if runner in runners and other < entry:
            kept[runner].append(name)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / RESULTS_FILE
        for name in (name for names in kept.values() for name in names[-MOST_RUNS_SHOWN:]):
            archive.extract(tip, name, copy)
            try:
                yield replace(read_results(copy), source=name)
            except ResultsError as error:  # one bad file must not stop the site for good
                print(f"Left out of the history: {name!r}: {str(error)!r}")
