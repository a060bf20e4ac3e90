"""The running job's side of GitHub Actions: its variables, its event, its outputs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelgauge.reports.github.api import Api
from kernelgauge.reports.github.errors import StepError
from kernelgauge.reports.github.plan import RUNNERS_VARIABLE, Plan, Runner, parse_runners
from kernelgauge.reports.github.repository import Repository


@dataclass(frozen=True, repr=False)  # the environment holds the token
class Job:
    environment: Mapping[str, str]

    def variable(self, name: str) -> str:
        if not (value := self.environment.get(name)):
            raise StepError(f"{name} is not set. This command is a step of a workflow: docs/ci.md")
        return value

    @property
    def run_id(self) -> int:
        return int(self.variable("GITHUB_RUN_ID"))

    @property
    def attempt(self) -> int:
        return int(self.variable("GITHUB_RUN_ATTEMPT"))

    def run_url(self, run_id: int) -> str:
        server, name = self.variable("GITHUB_SERVER_URL"), self.variable("GITHUB_REPOSITORY")
        return f"{server}/{name}/actions/runs/{run_id}"

    def repository(self) -> Repository:
        api = Api(self.variable("GITHUB_API_URL"), self.variable("GITHUB_TOKEN"))
        return Repository(api, self.variable("GITHUB_REPOSITORY"))

    def event(self) -> Any:
        return json.loads(Path(self.variable("GITHUB_EVENT_PATH")).read_bytes())

    def runners(self) -> tuple[Runner, ...]:
        return parse_runners(self.environment.get(RUNNERS_VARIABLE, ""))

    def plan(self) -> Plan:
        return Plan.from_json(self.variable("PLAN"))

    def hand_on(self, plan: Plan) -> None:
        """Sets the output `plan`. JSON is one line, so no value can begin a second output."""
        self._append("GITHUB_OUTPUT", f"plan={plan.to_json()}")

    def summarize(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def _append(self, variable: str, text: str) -> None:
        with Path(self.variable(variable)).open("a", encoding="utf-8") as file:
            file.write(text + "\n")
