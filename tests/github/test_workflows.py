"""What the workflows may do. The linters pass a job that runs a fork's code with a write token."""

import copy
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from kernelgauge.reports.github.__main__ import app

ROOT = Path(__file__).parents[2]
WORKFLOWS = {
    file.name: yaml.safe_load(file.read_text(encoding="utf-8"))
    for file in (ROOT / ".github/workflows").iterdir()
}
ON = True  # YAML 1.1 reads the key `on` as a boolean
_FETCHES_CODE = re.compile(r"\bgit\b.*\b(fetch|pull|checkout|switch|clone)\b|\bgh pr checkout\b")


def jobs(workflows=WORKFLOWS):
    for name, workflow in workflows.items():
        for key, job in workflow["jobs"].items():
            yield f"{name}:{key}", workflow, job


def steps():
    return [step for _, _, job in jobs() for step in job.get("steps", ())]


def called(job):
    return job["uses"].rpartition("/")[2].partition("@")[0]


def runs_pull_request_code(workflows, workflow, job):
    if any(trigger.startswith(("pull_request", "merge_group")) for trigger in workflow[ON]):
        return True
    return any(
        {"ref", "repository"} & set(step.get("with", ()))
        or _FETCHES_CODE.search(step.get("run", ""))
        for step in job.get("steps", ())
    ) or ("uses" in job and is_wholly_pull_request_code(workflows, workflows[called(job)]))


def is_wholly_pull_request_code(workflows, workflow):
    return all(
        runs_pull_request_code(workflows, workflow, job) for job in workflow["jobs"].values()
    )


def privileged(workflows):
    """The jobs that run a pull request's code with more than a token to read it."""
    return [
        name
        for name, workflow, job in jobs(workflows)
        if runs_pull_request_code(workflows, workflow, job)
        and (
            job.get("permissions") != {"contents": "read"}
            or "environment" in job
            or re.search(r"secrets|github\.token|cache", json.dumps([job, workflow.get("env")]))
            or any(
                step.get("with", {}).get("persist-credentials") is not False
                for step in job.get("steps", ())
                if step.get("uses", "").startswith("actions/checkout@")
            )
        )
    ]


def test_no_job_that_runs_pull_request_code_can_write_or_has_a_secret():
    untrusted = {name for name, *job in jobs() if runs_pull_request_code(WORKFLOWS, *job)}
    assert untrusted == {"ci.yml:ci", "gpu.yml:test", "main.yml:gpu", "pull-request.yml:gpu"}
    assert privileged(WORKFLOWS) == []


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("gpu.yml:test", {"permissions": {"contents": "read", "statuses": "write"}}),
        ("gpu.yml:test", {"permissions": "write-all"}),
        ("gpu.yml:test", {"env": {"KEY": "${{ secrets.KEY }}"}}),
        ("gpu.yml:test", {"environment": "release"}),
        ("ci.yml:ci", {"steps": [{"uses": "actions/checkout@v7"}]}),
        ("pull-request.yml:gpu", {"secrets": "inherit"}),
        ("pull-request.yml:gate", {"steps": [{"run": "gh pr checkout 7"}]}),
        (
            "pull-request.yml:report",
            {"steps": [{"uses": "actions/checkout@", "with": {"ref": "x"}}]},
        ),
    ],
)
def test_that_check_sees_a_planted_privilege(name, change):
    workflows = copy.deepcopy(WORKFLOWS)
    file, key = name.split(":")
    workflows[file]["jobs"][key].update(change)
    assert privileged(workflows) == [name]


def test_only_the_gpu_job_leaves_the_hosted_runners_and_only_past_the_gate():
    elsewhere = [
        name for name, _, job in jobs() if not job.get("runs-on", "ubuntu").startswith("ubuntu")
    ]
    assert elsewhere == ["gpu.yml:test"]
    assert list(WORKFLOWS["gpu.yml"][ON]) == ["workflow_call"]
    gpu = WORKFLOWS["pull-request.yml"]["jobs"]["gpu"]
    assert (gpu["needs"], gpu["if"]) == ("gate", "needs.gate.outputs.plan != ''")
    assert set(WORKFLOWS["main.yml"][ON]) == {"push", "schedule"}


def test_the_reporter_runs_whatever_became_of_the_gpu_job():
    report = WORKFLOWS["pull-request.yml"]["jobs"]["report"]
    assert report["if"].startswith("always() && ")
    assert report["steps"][-1]["if"] == "always()"
    assert report["env"]["GPU_JOB"] == "${{ needs.gpu.result }}"


def test_the_gpu_jobs_files_land_outside_the_checkout():
    paths = [step["with"]["path"] for step in steps() if "pattern" in step.get("with", ())]
    assert set(paths) == {"${{ runner.temp }}/results"}


def test_nothing_is_granted_by_default_and_no_comment_cancels_a_run():
    assert all(workflow["permissions"] == {} for workflow in WORKFLOWS.values())
    assert "concurrency" not in {*WORKFLOWS["run-checks.yml"], *WORKFLOWS["pull-request.yml"]}


def test_no_expression_is_pasted_into_a_script():
    assert [step["run"] for step in steps() if "${{" in step.get("run", "")] == []


def test_actions_are_pinned_by_commit():
    actions = {step["uses"] for step in steps() if "uses" in step}
    assert {
        one for one in actions if not re.fullmatch(r"actions/[\w-]+@[0-9a-f]{40}", one)
    } == set()


def test_the_workflows_use_exactly_the_steps_that_exist():
    scripts = "\n".join(step.get("run", "") for step in steps())
    used = set(re.findall(r"kernelgauge\.reports\.github (\w+)", scripts))
    assert used == {command.name for command in app.registered_commands}


def test_each_caller_grants_what_the_called_jobs_need_and_no_more():
    documented = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.S)
    callers = WORKFLOWS | {"adopted.yml": yaml.safe_load(documented[1])}
    for name, _, job in jobs(callers):
        if "uses" in job:
            target = WORKFLOWS[called(job)]
            needed = {
                pair for one in target["jobs"].values() for pair in one["permissions"].items()
            }
            assert set(job["permissions"].items()) == needed, name
            assert set(job["with"]) == set(target[ON]["workflow_call"]["inputs"]), name


@pytest.mark.parametrize(
    ("selectors", "base", "failing"),
    [("", "", "nothing"), ("--op rope", "abc", "gpu-tests"), ("--op rope", "abc", "bench")],
)
def test_the_gpu_script_runs_both_sessions_and_fails_if_either_does(
    tmp_path, selectors, base, failing
):
    for name, script in {"python": "true", "nox": f'echo "$@"; [ "$2" != {failing} ]'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    variables = {"SELECTORS": selectors, "BASE": base, "OUT": "out"}
    done = subprocess.run(
        ["bash", ROOT / ".github/gpu-checks.sh"],
        env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", **variables},
        capture_output=True,
        text=True,
    )
    assert [line.split() for line in done.stdout.splitlines()] == [
        f"-s gpu-tests -- --require-gpu --tier full {selectors} --out out/check".split(),
        f"-s bench -- {selectors} {base and '--base'} {base} --out out/bench".split(),
    ]
    assert done.returncode == (failing != "nothing")
