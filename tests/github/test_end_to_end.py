"""From a comment to the posted verdict, with a real run of the pull request's kernel on the CPU."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from kernelgauge.reports.reading import read_results
from kernelgauge.reports.results import Status
from tests.github.artifacts import commit_all, git, write_leg

KERNELS = """
import numpy as np
import kernelgauge as kg

mine = kg.Backend("mine", arrays="numpy", device="cpu")

@mine.kernel("softmax", dtypes=["f32"])
def softmax(x, *, scale, out):
    with np.errstate(all="ignore"):
        logits = x.astype(np.float64) * scale
        top = logits.max(-1, keepdims=True, initial=-np.inf)
        weights = np.exp(logits - top)
        out[...] = np.where(top == -np.inf, 0, weights / weights.sum(-1, keepdims=True))
"""
SCALE_DROPPED = KERNELS.replace(" * scale", "")


def gpu_job(plan, checkout, out):
    """Its result, as GitHub would give it. The checks are real; the times are fixed, since a
    verdict on speed would depend on this machine's load."""
    git(checkout, "checkout", "--detach", plan["commit"])
    write_leg(out, head=plan["commit"], base=plan["base"])
    (out / "check/results.jsonl").unlink()
    kernelgauge = Path(sysconfig.get_path("scripts")) / "kernelgauge"
    options = ["--plugin", "kernels.py", *plan["selectors"].split(), "--out", out / "check"]
    done = subprocess.run([kernelgauge, "run", *options], cwd=checkout, timeout=300)
    return "failure" if done.returncode else "success"


@pytest.mark.parametrize(
    ("source", "state"), [(KERNELS, "success"), (SCALE_DROPPED, "failure")], ids=["right", "wrong"]
)
def test_from_comment_to_verdict(workflow, github, tmp_path, source, state):
    checkout, page = tmp_path / "checkout", tmp_path / "report.html"
    git(tmp_path, "init", checkout)
    (checkout / "kernels.py").write_text(KERNELS)
    github.merge_base = commit_all(checkout)
    (checkout / "kernels.py").write_text(source)
    github.head, github.head_repository = commit_all(checkout), {"id": 2}

    plan = workflow.comment(f"/run-checks {github.head} op=softmax backend=mine")
    out = workflow.results / plan["runners"][0]["name"]
    workflow.set(GPU_JOB=gpu_job(plan, checkout, out))
    assert workflow.step("render", workflow.results, page) == 0
    reporter = [sys.executable, "-m", "kernelgauge.reports.github", "report", workflow.results]
    assert subprocess.run(reporter, timeout=60).returncode == (state == "failure")

    assert github.states == ["pending", state]
    assert {status["sha"] for status in github.statuses} == {github.head}
    [comment] = github.posted
    assert "incomplete" not in comment
    assert "mine" in page.read_text(encoding="utf-8")
    statuses = [check.status for check in read_results(out / "check").checks]
    if state == "failure":
        assert f"kernelgauge: {statuses.count(Status.FAIL)} cases failed" in comment
        assert "Rerun: `kernelgauge run" in comment
    else:
        assert f"kernelgauge: {statuses.count(Status.PASS) + 1} cases passed" in comment
