"""Writing to the terminal. Text from kernels and files stays text: no markup, no escape codes."""

import sys
import time
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from kernelgauge.escaping import printable as printable
from kernelgauge.reports.results import Check, Status

# Without a terminal there is no bar, so a line this often shows that the run is alive.
_LOG_EVERY = 30.0
_LOG_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _LOG_WIDTH
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Never wrapped, so that a command can be copied."""
    console(stderr=stderr).print(Text(printable(text), style), soft_wrap=True)


def table(header: Iterable[str], rows: Iterable[Iterable[str | Text]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in header:
        grid.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    console().print(grid)


class Tally:
    """A progress bar on standard error."""

    def __init__(self, title: str = "Checking") -> None:
        self._title = title
        self._done = self._failed = 0
        self._total: int | None = None
        self._announced: set[tuple[str, str, Status]] = set()
        self._logged = time.monotonic()
        screen = console(stderr=True)
        columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn())
        self._bar = Progress(
            *columns,
            TimeElapsedColumn(),
            console=screen,
            transient=True,
            disable=not screen.is_terminal,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> "Tally":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def expect(self, total: int) -> None:
        self._total = total
        self._bar.update(self._task, description=self._title, total=total)

    def count(self, *, failed: bool) -> None:
        self._done += 1
        self._failed += failed
        title = f"{self._title}, {self._failed} failed" if self._failed else self._title
        self._bar.update(self._task, description=title, completed=self._done)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            say(f"{title}: {self._done}{f' of {self._total}' if self._total else ''}", stderr=True)

    def record(self, check: Check) -> None:
        """Count a check. A kernel's first crash and first hang are told at once: more are slow."""
        self.count(failed=check.status.is_failure)
        event = (check.op, check.backend, check.status)
        if check.status in (Status.CRASH, Status.TIMEOUT) and event not in self._announced:
            self._announced.add(event)
            cause = (check.reason or "").partition("\n")[0]
            self.warn(f"{check.status}: {check.case} on {check.backend}: {cause}")
            if len(self._announced) == 1:
                self.warn("Going on in a new process. Ctrl-C stops, and keeps the results so far.")

    def warn(self, text: str) -> None:
        self._bar.console.print(Text(printable(text), "yellow"), soft_wrap=True)
