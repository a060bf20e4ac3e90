"""Files kept on a branch of their own, since artifacts and caches expire.

Only git's plumbing is used, so the checkout's files, index and HEAD are never touched.
"""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kernelgauge.reports.github.errors import StepError
from kernelgauge.reports.github.repository import BOT

BRANCH = "kernelgauge-history"
PUSH_ATTEMPTS = 5

_REF = f"refs/heads/{BRANCH}"
_FETCHED = f"refs/remotes/origin/{BRANCH}"
_AUTHOR = ("-c", f"user.name={BOT}", "-c", f"user.email=41898282+{BOT}@users.noreply.github.com")


@dataclass(frozen=True)
class Archive:
    checkout: Path

    def fetch(self) -> str | None:
        """The branch's newest commit, or None before the first one."""
        if not self._git("ls-remote", "origin", _REF):
            return None
        self._git("fetch", "--no-tags", "origin", f"+{_REF}:{_FETCHED}")
        return self._git("rev-parse", _FETCHED)

    def names(self, commit: str) -> list[str]:
        return self._git("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]

    def extract(self, commit: str, name: str, to: Path) -> None:
        to.write_bytes(self._run("cat-file", "blob", f"{commit}:{name}"))

    def add(self, files: Mapping[str, Path], message: str) -> None:
        """Commits each file under its name, and pushes. Nothing already there is lost."""
        parent = self.fetch()
        for attempt in range(1, PUSH_ATTEMPTS + 1):
            try:
                self._git("push", "origin", f"{self._commit(parent, files, message)}:{_REF}")
            except StepError:
                # Worth another try only if it lost a race with another run.
                previous, parent = parent, self.fetch()
                if parent == previous or attempt == PUSH_ATTEMPTS:
                    raise
            else:
                return

    def _commit(self, parent: str | None, files: Mapping[str, Path], message: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder) / "index"
            self._git("read-tree", parent or "--empty", index=index)
            for name, file in files.items():
                blob = self._git("hash-object", "-w", "--no-filters", str(file.resolve()))
                self._git("update-index", "--add", "--cacheinfo", "100644", blob, name, index=index)
            tree = self._git("write-tree", index=index)
        parents = ("-p", parent) if parent else ()
        return self._git("commit-tree", tree, *parents, "-m", message)

    def _git(self, *arguments: str, index: Path | None = None) -> str:
        return self._run(*arguments, index=index).decode().strip()

    def _run(self, *arguments: str, index: Path | None = None) -> bytes:
        environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
        done = subprocess.run(
            ["git", *_AUTHOR, *arguments], cwd=self.checkout, env=environment, capture_output=True
        )
        if done.returncode:
            raise StepError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace')}")
        return done.stdout
