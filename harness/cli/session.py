"""Running pytest for the command line, with a progress bar in place of pytest's own output."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from kernelgauge import registry
from kernelgauge.cli.terminal import Tally
from kernelgauge.engine.recorder import RECORDER
from kernelgauge.errors import UsageError
from kernelgauge.reports.results import Results
from kernelgauge.settings import Settings


class _Front:
    """A pytest plugin that feeds the tally, and keeps what went wrong outside any check."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.problems: list[str] = []
        self.interrupted = False
        self.results: Results | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session
        for name in ("terminalreporter", "terminaldistreporter"):
            if reporter := session.config.pluginmanager.get_plugin(name):
                session.config.pluginmanager.unregister(reporter)
        if distributor := session.config.pluginmanager.get_plugin("dsession"):
            distributor.terminal = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.problems.append(report.longreprtext)
            self._session.shouldstop = "a collection error"

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._tally.expect(len(session.items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any, ids: Sequence[str]) -> None:
        self._tally.expect(len(ids))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if "kernelgauge_check" in vars(report):
            self._tally.count(failed=report.failed)
        elif report.failed:
            self.problems.append(f"{report.nodeid}: {report.longreprtext}")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and pytest-xdist stop a run with subclasses of KeyboardInterrupt too.
        self.interrupted = excinfo.type is KeyboardInterrupt

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.problems.append(str(excrepr))
        return True

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        recorder: Any = config.pluginmanager.get_plugin(RECORDER)
        self.results = recorder and recorder.results


def run_session(settings: Settings, flags: Sequence[str]) -> tuple[Results, bool]:
    """The results, and whether the run was interrupted. Raises `UsageError` if there are none."""
    assert settings.out is not None
    arguments = [
        # A user's own pytest settings and plugins are about their tests, not about these.
        *("-c", os.devnull, "--noconftest", "--disable-plugin-autoload", f"--rootdir={Path.cwd()}"),
        *("-p", "kernelgauge.engine.plugin", "-p", "xdist.plugin"),
        *(f"-pno:{name}" for name in ("logging", "warnings", "faulthandler", "tmpdir")),
        *("--quiet", "--capture=no", "--assert=plain", "--import-mode=importlib"),
        f"--override-ini=cache_dir={Path(settings.out, '.cache').absolute()}",
        f"--kg-settings={settings.to_json()}",
        *([f"-k={settings.keyword}"] if settings.keyword else []),
        *flags,
        *("--pyargs", registry.SUITES),
    ]
    os.environ.pop("PYTEST_ADDOPTS", None)
    with Tally() as tally:
        front = _Front(tally)
        status = pytest.main(arguments, plugins=[front])
    if front.results is None:
        if front.interrupted:
            raise KeyboardInterrupt
        if status == pytest.ExitCode.USAGE_ERROR and not front.problems:
            raise SystemExit(2)  # pytest has said why
        raise UsageError(front.problems[0] if front.problems else _nothing_selected(settings))
    for problem in front.problems:
        tally.warn(problem)
    return front.results, front.interrupted


def _nothing_selected(settings: Settings) -> str:
    if settings.keyword:
        return f"no case ran: -k {settings.keyword!r} selects none in the {settings.tier} tier"
    return f"no case ran: the {settings.tier} tier has none for the backends that run here"
