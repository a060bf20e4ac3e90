"""Running pytest for the command line, with a progress bar in place of pytest's own output."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from kernelgauge import registry
from kernelgauge.cli.terminal import Tally
from kernelgauge.engine.recorder import RECORDER
from kernelgauge.errors import UsageError
from kernelgauge.reports.decoding import decode
from kernelgauge.reports.results import Check, Results
from kernelgauge.settings import Settings


@dataclass(frozen=True)
class Ending:
    """misuse: what kept some checks from running although others ran, such as a broken op."""

    results: Results
    interrupted: bool
    misuse: str | None


class _Front:
    """A pytest plugin that feeds the tally, and keeps what went wrong outside any check."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self.misuse: str | None = None
        self.interrupted = False
        self.results: Results | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._plugins = session.config.pluginmanager
        # The last one serves --nf, and would write to the results folder whatever happened.
        self._unregister("terminalreporter", "terminaldistreporter", "nfplugin")
        if distributor := self._plugins.get_plugin("dsession"):
            distributor.terminal = None

    def _unregister(self, *names: str) -> None:
        for name in filter(self._plugins.has_plugin, names):
            self._plugins.unregister(name=name)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.misuse = self.misuse or report.longreprtext
            self._unregister("lfplugin")  # this is no failure for --lf to remember

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._tally.expect(len(session.items))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any, ids: Sequence[str]) -> None:
        self._tally.expect(len(ids))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if line := vars(report).get("kernelgauge_check"):
            if report.failed:
                self._tally.record(decode(Check, json.loads(line)))
            else:
                self._tally.count(failed=False)
        elif "kernelgauge_misuse" in vars(report):
            self.misuse = self.misuse or report.longreprtext
        elif report.failed:  # it has no result, so the run will count as unfinished
            self._tally.warn(f"{report.nodeid}: {report.longreprtext}")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        # pytest and pytest-xdist stop a run with subclasses of KeyboardInterrupt too.
        self.interrupted = excinfo.type is KeyboardInterrupt

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> bool:
        self.misuse = self.misuse or f"pytest stopped: {excinfo.exconly()}"
        return True

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        recorder: Any = config.pluginmanager.get_plugin(RECORDER)
        self.results = recorder and recorder.results


def run_session(settings: Settings, flags: Sequence[str]) -> Ending:
    """Raises `UsageError` if there are no results."""
    assert settings.out is not None
    arguments = [
        # A user's own pytest settings and plugins are about their tests, not about these.
        # A path stays in one word with its option, or pytest-xdist would want to copy it.
        *(f"--config-file={os.devnull}", "--noconftest", "--disable-plugin-autoload"),
        "--rootdir=.",
        *("-p", "kernelgauge.engine.plugin", "-p", "xdist.plugin"),
        *(f"-pno:{name}" for name in ("logging", "warnings", "faulthandler", "tmpdir")),
        *("--quiet", "--capture=no", "--assert=plain", "--import-mode=importlib"),
        "--continue-on-collection-errors",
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
        if status == pytest.ExitCode.USAGE_ERROR and front.misuse is None:
            raise SystemExit(2)  # pytest has said why
        raise UsageError(front.misuse or _nothing_selected(settings))
    return Ending(front.results, front.interrupted, front.misuse)


def _nothing_selected(settings: Settings) -> str:
    part = f"the {settings.tier} tier"
    if settings.shard is not None:
        part = f"shard {'/'.join(map(str, settings.shard))} of {part}"
    if settings.keyword:
        return f"no case ran: -k {settings.keyword!r} selects none in {part}"
    return f"no case ran: {part} has none for the backends that run here"
