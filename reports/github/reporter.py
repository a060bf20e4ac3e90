"""The last job: turns the GPU job's files into a page, a status and a comment."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelgauge.reports.github import messages
from kernelgauge.reports.github.errors import StepError
from kernelgauge.reports.github.evidence import Evidence, collect
from kernelgauge.reports.github.job import Job
from kernelgauge.reports.github.noticeboard import Noticeboard, Posting
from kernelgauge.reports.github.repository import State
from kernelgauge.reports.html.page import render
from kernelgauge.reports.merge import merge
from kernelgauge.reports.results import Results


def evidence_in(folder: Path, job: Job) -> Evidence:
    return collect(folder, job.plan(), job.variable("GPU_JOB"))


def write_page(evidence: Evidence, page: Path, earlier: Sequence[Results] = ()) -> None:
    # The gaps are replaced because a runner that sent nothing shows in no results file.
    merged = replace(merge([*earlier, *evidence.runs]), gaps=tuple(evidence.problems))
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_bytes(render(merged, evidence.comparisons))


def judge(job: Job, folder: Path) -> bool:
    """Writes the job's summary, and returns whether the run passed."""
    evidence = evidence_in(folder, job)
    job.summarize(messages.verdict(evidence, job.plan(), job.run_url(job.run_id)))
    return evidence.passed


def report(job: Job, folder: Path) -> bool:
    """As `judge`, and tells the pull request."""
    plan, repository, run_url = job.plan(), job.repository(), job.run_url(job.run_id)
    if plan.pull is None:
        raise StepError("the plan names no pull request to report to")
    board = Noticeboard(repository, plan.pull, plan.commit)

    def post(state: State, description: str, markdown: str) -> None:
        job.summarize(markdown)
        if not board.is_superseded(Posting(plan.context, job.run_id)):
            board.set_status(plan.context, run_url, state, description)
        board.write_comment(job.run_id, markdown)

    try:
        evidence = evidence_in(folder, job)
        report_url = job.environment.get("REPORT_URL", "")
        head = repository.pull_request(plan.pull).head
        markdown = messages.verdict(evidence, plan, run_url, report_url, head)
    except Exception:
        # Whatever went wrong, the commit must not be left pending.
        post("error", "The report broke off", messages.broken(plan.commit, run_url))
        raise
    post("success" if evidence.passed else "failure", messages.headline(evidence), markdown)
    return evidence.passed
