"""Writes a campaign's records into a results folder as soon as each is known."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from kernelgauge import provenance
from kernelgauge.bench.campaign import Campaign
from kernelgauge.bench.jobs import Job
from kernelgauge.reports.comparison import BASE_FOLDER, COMPARISON_JSON, COMPARISON_MARKDOWN
from kernelgauge.reports.results import REPORT_FILE, RESULTS_FILE, Bench, ResultsWriter, Run

# An earlier run's files, which this one might not replace.
_STALE = (REPORT_FILE, COMPARISON_JSON, COMPARISON_MARKDOWN, f"{BASE_FOLDER}/{RESULTS_FILE}")


def record(
    campaign: Campaign, jobs: Sequence[Job], folder: Path, progress: Callable[[bool], None]
) -> dict[Job, Bench]:
    """Returns the working tree's records, which are fewer than the jobs after an interrupt.

    progress: called with whether it failed, when a job is verified and again when it is timed.
    """
    for name in _STALE:
        (folder / name).unlink(missing_ok=True)
    run = provenance.run_record(
        campaign.settings, campaign.devices, campaign.absent, len(jobs), "bench"
    )
    records = {}
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        head = stack.enter_context(closing(ResultsWriter(folder, run)))
        if campaign.revision is not None:
            base_run = _at_base(run, campaign.revision.commit, campaign, jobs)
            base = stack.enter_context(closing(ResultsWriter(folder / BASE_FOLDER, base_run)))
        for measured in campaign.run(jobs, lambda: progress(False)):
            records[measured.job] = measured.head
            head.write(measured.head)
            if measured.base is not None:
                base.write(measured.base)
            progress(measured.head.status.is_failure)
    return records


def _at_base(run: Run, commit: str, campaign: Campaign, jobs: Sequence[Job]) -> Run:
    survey = campaign.base
    return replace(
        run,
        commit=commit,
        dirty=False,
        branch=None,
        planned=sum(map(survey.has, jobs)),
        backends=survey.devices,
        absent={**campaign.absent, **survey.missing, **survey.broken},
    )
