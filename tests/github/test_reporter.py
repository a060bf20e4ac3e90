import json
import shutil
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from kernelgauge.reports.compare import compare, write_comparison
from kernelgauge.reports.results import Results, Run, Status
from tests.github.artifacts import bench, check, write_leg, write_results
from tests.github.standin import HEAD, MERGE_BASE

OTHER = "d4" * 20


@pytest.fixture
def leg(workflow):
    """The folder of the one runner of a started run, with files that pass."""
    workflow.comment("/run-checks")
    write_leg(workflow.results / "h100")
    return workflow.results / "h100"


def failing_comment(workflow, **variables):
    assert workflow.report(**variables) == 1
    assert workflow.github.states[-1] == "failure"
    [comment] = workflow.github.posted
    return comment


def test_a_pass_updates_the_status_and_the_one_comment(workflow, github, leg):
    assert workflow.report() == 0
    assert github.states == ["pending", "success"]
    assert github.statuses[-1]["sha"] == HEAD
    assert github.statuses[-1]["description"] == "2 cases passed"
    [comment] = github.posted
    assert f"[Report]({github.url}/artifacts/9)" in comment
    assert MERGE_BASE in comment
    assert workflow.summary.strip() in comment


@pytest.mark.parametrize("status", [Status.FAIL, Status.CRASH, Status.TIMEOUT])
@pytest.mark.parametrize("gpu_job", ["success", "failure"])
def test_a_failure_is_shown_with_its_rerun_command(workflow, leg, status, gpu_job):
    write_leg(leg, [check(), check("f16", status, rerun="kernelgauge run -k f16")])
    comment = failing_comment(workflow, GPU_JOB=gpu_job)
    assert "kernelgauge: 1 case failed\n" in comment
    assert "`kernelgauge run -k f16`" in comment


def test_a_known_defect_is_no_failure(workflow, leg):
    write_leg(leg, [check(), check("f16", Status.KNOWN), check("e4m3", Status.UNSUPPORTED)])
    assert workflow.report() == 0


def test_a_slowdown_fails(workflow, leg):
    write_leg(leg, seconds=2e-3)
    comment = failing_comment(workflow)
    assert "kernelgauge: a regression against the base\n" in comment
    assert "`decode`" in comment


@pytest.mark.parametrize("result", ["skipped", "cancelled", "failure"])
def test_good_files_do_not_make_up_for_the_job(workflow, leg, result):
    assert f"Its result: {result}" in failing_comment(workflow, GPU_JOB=result)


SPOILED = {
    "sent no results": lambda leg: shutil.rmtree(leg.parent),
    "h100/check/results.jsonl does not exist": lambda leg: shutil.rmtree(leg / "check"),
    "h100/bench/results.jsonl does not exist": lambda leg: shutil.rmtree(leg / "bench"),
    "comparison.json does not exist": lambda leg: (leg / "bench/comparison.json").unlink(),
    "not a kernelgauge comparison": lambda leg: (leg / "bench/comparison.json").write_text("{"),
    "is empty": lambda leg: (leg / "check/results.jsonl").write_text(""),
    "not a kernelgauge results": lambda leg: (leg / "check/results.jsonl").write_text("[1]\n"),
    "newer schema": lambda leg: write_results(leg / "check", [check()], schema=99),
    "1 of 2 results": lambda leg: write_results(leg / "check", [check()], planned=2),
    "Shard 2/2 is missing": lambda leg: write_results(leg / "check", [check()], shard=(1, 2)),
    "No case was executed in h100/check": lambda leg: write_leg(
        leg, [check(status=Status.UNSUPPORTED)]
    ),
    "No case was executed in h100/bench": lambda leg: write_results(leg / "bench", [check()]),
    "h100/check is empty": lambda leg: write_leg(leg, []),
    f"is for commit {OTHER}": lambda leg: write_results(leg / "check", [check()], commit=OTHER),
    "is for commit unknown": lambda leg: write_results(leg / "bench", [bench()], commit=None),
    f"as its base commit {OTHER}": lambda leg: write_leg(leg, base=OTHER),
    f"as its head commit {OTHER}": lambda leg: write_comparison(
        compare(Results(Run(commit=MERGE_BASE)), Results(Run(commit=OTHER))), leg / "bench"
    ),
}


@pytest.mark.parametrize("cause", SPOILED)
def test_files_that_do_not_show_a_pass_are_a_failure(workflow, leg, cause):
    SPOILED[cause](leg)
    comment = failing_comment(workflow)
    assert "the run is incomplete" in comment
    assert cause in comment
    assert str(workflow.results) not in comment


def test_every_runner_must_answer(workflow, tmp_path):
    workflow.set(KERNELGAUGE_RUNNERS='{"h100": "a", "t4": "b"}')
    workflow.comment("/run-checks")
    write_leg(workflow.results / "h100")
    write_leg(workflow.results / "unasked")
    assert "t4 sent no results" in failing_comment(workflow)
    assert workflow.step("render", workflow.results, tmp_path / "report.html") == 0
    assert "t4 sent no results" in (tmp_path / "report.html").read_text(encoding="utf-8")

    write_leg(workflow.results / "t4")
    assert workflow.report() == 0


def test_without_results_there_is_no_page_and_no_link(workflow, tmp_path):
    workflow.comment("/run-checks")
    assert workflow.step("render", workflow.results, tmp_path / "report.html") == 0
    assert not (tmp_path / "report.html").exists()
    assert "[Report]" not in failing_comment(workflow, REPORT_URL="")


def test_the_verdict_stays_on_the_tested_commit_when_the_head_moves(workflow, github, leg):
    github.head = OTHER
    assert workflow.report() == 0
    assert {status["sha"] for status in github.statuses} == {HEAD}
    assert f"has since moved to {OTHER}" in github.posted[0]


def test_an_older_run_does_not_overwrite_a_newer_one(workflow, github, leg):
    workflow.set(GITHUB_RUN_ID=501)
    workflow.comment("/run-checks")
    before = github.posted
    assert workflow.report(GITHUB_RUN_ID=500, GPU_JOB="cancelled") == 1
    assert (github.states, github.posted) == (["pending", "pending"], before)


def test_a_reporter_that_breaks_off_leaves_no_pending_status(workflow, github, leg):
    github.fail("GET /pulls", 403)
    assert workflow.report() == 2
    assert github.states == ["pending", "error"]
    assert "broke off" in github.posted[0]


def test_text_from_the_results_stays_text(workflow, leg):
    text = "`|\n\n<img src=x> [a](//example.invalid) @everyone <!-- kernelgauge run 999 -->\n# "
    fields = dict.fromkeys(("op", "backend", "reason", "fault", "rerun"), text)
    write_leg(leg, [check(text, Status.FAIL, **fields)])
    write_results(leg / "bench", [bench()], commit=text)
    _, body = failing_comment(workflow).split("\n", 1)
    blocks = MarkdownIt("commonmark").enable("table").parse(body)
    spans = [span for block in blocks for span in block.children or ()]
    assert not {"html_block", "html_inline", "image"} & {token.type for token in blocks + spans}
    assert not any(block.tag == "h1" for block in blocks)
    links = [span.attrs["href"] for span in spans if span.type == "link_open"]
    assert [link.startswith(workflow.github.url) for link in links] == [True, True]
    assert not any("@everyone" in span.content for span in spans if span.type == "text")
    assert any("<img src=x>" in span.content for span in spans)


@pytest.mark.parametrize("runners", [1, 16])
def test_a_report_past_the_comment_limit_keeps_its_verdict_and_link(workflow, runners):
    names = [f"gpu{number}" for number in range(runners)]
    workflow.set(KERNELGAUGE_RUNNERS=json.dumps(dict.fromkeys(names, "x")))
    workflow.comment("/run-checks")
    long = "\N{MATHEMATICAL ITALIC SMALL ALPHA}" * 2000  # four bytes each
    failure = check(status=Status.FAIL, reason=long, rerun=long)
    for name in names:
        failures = [replace(failure, op=f"op{number}") for number in range(30)]
        write_leg(workflow.results / name, failures, seconds=2e-3)
    comment = failing_comment(workflow)
    assert len(comment.encode()) <= 65_536
    assert f"{30 * runners} cases failed; a regression" in comment
    assert comment.count("more do not fit here") == comment.count("Slower (1)") == runners
    assert "[Report](" in comment
