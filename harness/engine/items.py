"""The collectors and items that checks appear as."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from kernelgauge import registry
from kernelgauge.backend import Backend
from kernelgauge.case import CASE_ID, Case
from kernelgauge.engine.state import STATE
from kernelgauge.errors import UsageError
from kernelgauge.escaping import printable
from kernelgauge.op import Op
from kernelgauge.own_checks import Checks
from kernelgauge.reports.results import Check, Status, to_line
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings


class CheckItem(pytest.Item):
    def __init__(self, *, op: Op[Any], case: Case, backend: str, **node: Any) -> None:
        super().__init__(**node)
        self._what = (op, case, backend)
        self._check: Check | UsageError | None = None

    def runtest(self) -> None:
        try:
            self._check = self.config.stash[STATE].checker.check(*self._what)
        except UsageError as error:
            self._check = error

    def annotate(self, report: pytest.TestReport) -> None:
        """Give the report this check's outcome, and its lines for the results file.

        No exception is raised for a failure, since pytest's traceback of one is slow and useless.
        """
        check, self._check = self._check, None
        if check is None:
            return
        if isinstance(check, UsageError):
            report.outcome = "failed"
            report.longrepr = self.session.shouldfail = printable(str(check))
            vars(report)["kernelgauge_misuse"] = True
            return
        if check.rerun and isinstance(self.parent, OwnChecks):
            check = replace(check, rerun=self.parent.rerun(self.name))
        reason = printable(check.reason or "")
        if check.status.is_failure:
            report.outcome = "failed"
            report.longrepr = f"{check.status}: {reason}\nrerun: {check.rerun}"
        elif check.status != Status.PASS:
            report.outcome = "skipped"
            report.longrepr = (str(self.path), 0, f"{check.status}: {reason}")
            if check.status == Status.KNOWN:
                report.wasxfail = reason
        state = self.config.stash[STATE]
        if state.settings.out is not None:
            run = None if state.announced else to_line(state.run())
            state.announced = True
            vars(report).update(kernelgauge_run=run, kernelgauge_check=to_line(check))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


@contextmanager
def _plainly() -> Iterator[None]:
    """Show a `UsageError` as its message alone."""
    try:
        yield
    except UsageError as error:
        raise pytest.Collector.CollectError(printable(str(error))) from None


def _items(
    parent: pytest.Collector, name: str, selection: Selection, backends: Sequence[Backend]
) -> Iterator[CheckItem]:
    """A case's backends are adjacent, so that they share its reference."""
    op = registry.op(name)
    able = [backend.name for backend in backends if name in backend.ops]
    spellings = selection.spellings(op)
    for case in selection.cases(op) if able else ():
        case_id = op.case_id(case)
        for backend in able:
            label = f"{case_id}[{backend}]"
            # Given as text, so that pytest splits it at the bracket as it does the ids of --lf.
            node = {"name": label, "nodeid": f"{parent.nodeid}::{label}"}
            item = CheckItem.from_parent(parent, op=op, case=case, backend=backend, **node)
            if case in spellings:
                item.extra_keyword_matches.add(f"{spellings[case]}[{backend}]")
            yield item


class OpFile(pytest.File):
    def __init__(
        self, *, op: str, selection: Selection, backends: Sequence[Backend], **node: Any
    ) -> None:
        super().__init__(**node)
        self._what = (op, selection, backends)

    def collect(self) -> list[CheckItem]:
        with _plainly():
            return list(_items(self, *self._what))


class Suites(pytest.Directory):
    """The bundled suites' folder. It holds the ops of plug-ins as well."""

    def collect(self) -> Iterator[OpFile]:
        state = self.config.stash[STATE]
        with _plainly():
            selection = Selection(state.settings)
            backends = state.start(selection.backends, required=bool(state.settings.backends))
        for op in selection.ops:
            yield OpFile.from_parent(
                self,
                path=self.path / f"{op}.py",
                nodeid=f"suites/{op}.py",
                op=op,
                selection=selection,
                backends=backends,
            )


class OwnChecks(pytest.Collector):
    """What `checks` stands for in a user's test module."""

    def __init__(self, *, checks: Checks, **node: Any) -> None:
        super().__init__(**node)
        self._checks = checks

    def rerun(self, item: str) -> str:
        """Through pytest, since only it can import a test module as the module expects."""
        settings = self.config.stash[STATE].settings
        words = ["pytest", str(self.path), "-k", item]
        for name in ("seed", "timeout", "tier"):
            if (value := getattr(settings, name)) != getattr(Settings, name):
                words.append(f"--kg-{name}={value}")
        return shlex.join([*words, *(f"--kg-plugin={plugin}" for plugin in settings.plugins)])

    def collect(self) -> list[CheckItem]:
        state, asked = self.config.stash[STATE], self._checks
        with _plainly():
            names = tuple(backend.name for backend in asked.backends)
            ops, tier = asked.ops or state.settings.ops, asked.tier or state.settings.tier
            # In a user's suite, -k 'test_other[3]' looks like a case id and is none.
            keyword = CASE_ID.sub(
                lambda named: named[0] if named[1] in registry.op_names() else "other",
                state.settings.keyword,
            )
            selection = Selection(
                replace(state.settings, backends=names, ops=ops, tier=tier, keyword=keyword)
            )
            if missing := [op for op in asked.ops if all(op not in b.ops for b in asked.backends)]:
                raise UsageError(f"{', '.join(names)} has no kernel for {', '.join(missing)}")
            backends = state.start(asked.backends, required=True)
            return [item for op in selection.ops for item in _items(self, op, selection, backends)]
