"""What a pull request shows of a run: a status on the tested commit, and one kept comment.

Both record the run that wrote them. Runs can finish out of order, and an older one must not
overwrite what a newer one says.
"""

import re
from dataclasses import dataclass

from kernelgauge.reports.github.plan import STATUS_CONTEXT
from kernelgauge.reports.github.repository import Comment, CommitStatus, Repository, State

_MARKER = re.compile(r"<!-- kernelgauge run (\d+) -->\n")


@dataclass(frozen=True)
class Posting:
    """A status, with the run that it points to."""

    context: str
    run_id: int


@dataclass(frozen=True)
class Noticeboard:
    repository: Repository
    pull: int
    commit: str

    def postings(self) -> list[Posting]:
        """This pull request's statuses on the commit."""
        link = re.compile(rf"/actions/runs/(\d+)\?pr={self.pull}$")
        return [
            Posting(status.context, int(found[1]))
            for status in self.repository.own_statuses(self.commit)
            if status.context.partition(" ")[0] == STATUS_CONTEXT
            and (found := link.search(status.url))
        ]

    def is_superseded(self, posting: Posting) -> bool:
        return any(
            other.context == posting.context and other.run_id > posting.run_id
            for other in self.postings()
        )

    def set_status(self, context: str, run_url: str, state: State, description: str) -> None:
        status = CommitStatus(context, f"{run_url}?pr={self.pull}")
        self.repository.set_status(self.commit, status, state, description)

    def write_comment(self, run_id: int, markdown: str, *, take_over: bool = False) -> None:
        """Creates or edits the comment. One that a newer run wrote stays, unless `take_over`."""
        body = f"<!-- kernelgauge run {run_id} -->\n{markdown}"
        if (kept := self._kept_comment()) is None:
            self.repository.add_comment(self.pull, body)
            return
        comment, written_by = kept
        if take_over or written_by <= run_id:
            self.repository.edit_comment(comment.id, body)

    def _kept_comment(self) -> tuple[Comment, int] | None:
        # Anyone can paste the marker, or get a workflow to quote it. So it counts only as the
        # first line of a comment that a workflow posted.
        for comment in self.repository.own_comments(self.pull):
            if marker := _MARKER.match(comment.body):
                return comment, int(marker[1])
        return None
