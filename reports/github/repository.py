"""The few things that the workflows ask of a repository, as typed calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal
from urllib.parse import quote

from kernelgauge.reports.github.api import Api
from kernelgauge.reports.github.errors import ApiError

BOT = "github-actions[bot]"  # who GITHUB_TOKEN posts as; no person can take a name with brackets
LONGEST_DESCRIPTION = 140

State = Literal["pending", "success", "failure", "error"]


@dataclass(frozen=True)
class PullRequest:
    number: int
    is_open: bool
    from_fork: bool
    head: str
    base: str


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


@dataclass(frozen=True)
class CommitStatus:
    context: str
    url: str


@dataclass(frozen=True)
class WorkflowRun:
    finished: bool
    succeeded: bool


class Repository:
    def __init__(self, api: Api, name: str) -> None:
        self._api = api
        self._root = f"/repos/{name}"

    def may_write(self, login: str) -> bool:
        # A stranger to a public repository gets a 200 too, so only the value counts.
        path = f"{self._root}/collaborators/{quote(login, safe='')}/permission"
        try:
            return self._api.call("GET", path)["permission"] in ("admin", "write")
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return False
            raise

    def pull_request(self, number: int) -> PullRequest:
        pull = self._api.call("GET", f"{self._root}/pulls/{number}")
        head, base = pull["head"], pull["base"]
        # A fork that was deleted leaves no repository at the head.
        from_fork = head["repo"] is None or head["repo"]["id"] != base["repo"]["id"]
        return PullRequest(number, pull["state"] == "open", from_fork, head["sha"], base["sha"])

    def merge_base(self, pull: PullRequest) -> str:
        path = f"{self._root}/compare/{pull.base}...{pull.head}?per_page=1"
        return str(self._api.call("GET", path)["merge_base_commit"]["sha"])

    def react(self, comment_id: int, reaction: Literal["rocket", "confused"]) -> None:
        path = f"{self._root}/issues/comments/{comment_id}/reactions"
        self._api.call("POST", path, {"content": reaction})

    def own_comments(self, pull: int) -> Iterator[Comment]:
        """What workflows have posted, oldest first."""
        for comment in self._api.items(f"{self._root}/issues/{pull}/comments"):
            if (comment["user"] or {}).get("login") == BOT:
                yield Comment(comment["id"], comment["body"] or "")

    def add_comment(self, pull: int, body: str) -> None:
        path = f"{self._root}/issues/{pull}/comments"
        self._api.call("POST", path, {"body": body}, repeatable=False)

    def edit_comment(self, comment_id: int, body: str) -> None:
        self._api.call("PATCH", f"{self._root}/issues/comments/{comment_id}", {"body": body})

    def own_statuses(self, commit: str) -> Iterator[CommitStatus]:
        """What workflows have set, newest first."""
        for status in self._api.items(f"{self._root}/commits/{commit}/statuses"):
            if (status["creator"] or {}).get("login") == BOT:
                yield CommitStatus(status["context"], status["target_url"] or "")

    def set_status(self, commit: str, status: CommitStatus, state: State, description: str) -> None:
        body = {
            "context": status.context,
            "target_url": status.url,
            "state": state,
            "description": description[:LONGEST_DESCRIPTION],
        }
        self._api.call("POST", f"{self._root}/statuses/{commit}", body)

    def workflow_run(self, run_id: int) -> WorkflowRun:
        run = self._api.call("GET", f"{self._root}/actions/runs/{run_id}")
        return WorkflowRun(run["status"] == "completed", run["conclusion"] == "success")

    def rerun_failed_jobs(self, run_id: int) -> None:
        path = f"{self._root}/actions/runs/{run_id}/rerun-failed-jobs"
        self._api.call("POST", path, repeatable=False)
