import json
from types import SimpleNamespace

import pytest

from kernelgauge.reports.github import api
from kernelgauge.reports.github.__main__ import main
from tests.github.standin import HEAD, PULL, REPOSITORY, TOKEN, StandIn

NOW = 1_800_000_000


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = StandIn()
    yield server
    server.close()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept, on a clock that stands at NOW."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, time=lambda: NOW)
    monkeypatch.setattr(api, "time", clock)
    return slept


class Workflow:
    """Plays GitHub Actions' part: sets a step's variables, runs it, and reads its outputs."""

    def __init__(self, github, folder, monkeypatch):
        self.github, self.folder, self._monkeypatch = github, folder, monkeypatch
        self.results = folder / "results"
        self.set(
            GITHUB_API_URL=github.url,
            GITHUB_SERVER_URL=github.url,
            GITHUB_TOKEN=TOKEN,
            GITHUB_REPOSITORY=REPOSITORY,
            GITHUB_SHA=HEAD,
            GITHUB_RUN_ID=500,
            GITHUB_RUN_ATTEMPT=1,
            GITHUB_EVENT_PATH=folder / "event.json",
            GITHUB_OUTPUT=folder / "output",
            GITHUB_STEP_SUMMARY=folder / "summary.md",
            KERNELGAUGE_RUNNERS='{"h100": ["self-hosted", "h100"]}',
            GPU_JOB="success",
            REPORT_URL=f"{github.url}/artifacts/9",
        )

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def step(self, *arguments):
        """The exit status. A plan that the step hands on reaches the later steps."""
        output = self.folder / "output"
        output.write_text("")
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        assert set(outputs) <= {"plan"}
        self.plan = json.loads(outputs["plan"]) if outputs else None
        if outputs:
            self.set(PLAN=outputs["plan"])
        return stop.value.code

    def comment(self, body, by="maintainer", status=0, **event):
        """Runs the gate on a new comment, and returns the plan or None."""
        comment = self.github.add_comment(by, body)
        issue = {"number": PULL, "pull_request": {}}
        event = {"action": "created", "issue": issue, "comment": comment, **event}
        (self.folder / "event.json").write_text(json.dumps(event))
        assert self.step("gate") == status
        return self.plan

    def report(self, **variables):
        self.set(**variables)
        return self.step("report", self.results)

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text(encoding="utf-8")


@pytest.fixture
def workflow(github, tmp_path, monkeypatch):
    return Workflow(github, tmp_path, monkeypatch)
