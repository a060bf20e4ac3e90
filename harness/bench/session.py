"""The pytest session of a benchmark run: pytest selects with -k, and pytest-benchmark reports.

The samples come from the device, so pytest-benchmark is handed a clock that plays them back.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from kernelgauge.bench.jobs import Job
from kernelgauge.errors import UsageError
from kernelgauge.reports.results import Bench, Device

Measure = Callable[[Sequence[Job]], Mapping[Job, Bench]]

_EXTRA_INFO = ("op", "case", "backend", "name", "method", "bytes", "flops", "roofline", "clocks")


class _Playback:
    """A clock that reads zero before each round, and the next sample after it."""

    def __init__(self) -> None:
        self._now = 0.0

    def device_time(self) -> float:
        return self._now

    def play(self, benchmark: Any, samples_s: Sequence[float]) -> None:
        samples = iter(samples_s)
        benchmark.pedantic(
            lambda: self._set(next(samples)), setup=lambda: self._set(0.0), rounds=len(samples_s)
        )

    def _set(self, seconds: float) -> None:
        self._now = seconds


class _Benchmarks(pytest.Collector):
    def collect(self) -> Iterable[pytest.Item]:
        return ()


class _Plugin:
    def __init__(
        self, jobs: Sequence[Job], devices: Mapping[str, Device], measure: Measure
    ) -> None:
        self._jobs = jobs
        self._devices = devices
        self._measure = measure
        self._clock = _Playback()
        self._records: Mapping[Job, Bench] = {}
        self._items: dict[pytest.Item, Job] = {}
        self.error: BaseException | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        parent = _Benchmarks.from_parent(session, name="", nodeid="kernelgauge")
        self._items = {self._item(parent, job): job for job in self._jobs}
        session.items = list(self._items)
        hook = session.config.hook.pytest_collection_modifyitems
        try:
            hook(session=session, config=session.config, items=session.items)
        except pytest.UsageError as error:
            self.error, session.items = UsageError(str(error)), []
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Measure everything before the first item, since verification overlaps across them."""
        try:
            if self.error is None:
                self._records = self._measure([self._items[item] for item in session.items])
        except BaseException as error:  # pytest would turn it into an exit status
            self.error = error
        timed = {job for job, record in self._records.items() if record.samples_s}
        session.items = [item for item in session.items if self._items[item] in timed]

    def pytest_benchmark_update_machine_info(self, machine_info: dict[str, Any]) -> None:
        machine_info["backends"] = {name: asdict(each) for name, each in self._devices.items()}

    def _item(self, parent: pytest.Collector, job: Job) -> pytest.Item:
        def report(benchmark: Any) -> None:
            record = self._records[job]
            benchmark.extra_info.update({name: getattr(record, name) for name in _EXTRA_INFO})
            self._clock.play(benchmark, record.samples_s)

        name = f"{job.case_id}[{job.backend}]"
        item = pytest.Function.from_parent(parent, name=name, callobj=report)
        item.add_marker(pytest.mark.benchmark(group=job.case_id, timer=self._clock.device_time))
        item.extra_keyword_matches.add(job.name or name)
        item.extra_keyword_matches.add(f"{job.spelling or job.case_id}[{job.backend}]")
        return item


def run_session(
    jobs: Sequence[Job],
    devices: Mapping[str, Device],
    keyword: str,
    measure: Measure,
    benchmark_json: Path | None,
) -> None:
    """Call `measure` on the jobs that `keyword` selects, and write pytest-benchmark's file."""
    plugin = _Plugin(jobs, devices, measure)
    # With the second, which a user's own test run can pass down, pytest-benchmark turns itself off.
    for variable in ("PYTEST_ADDOPTS", "PYTEST_XDIST_WORKER"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory() as storage:
        arguments = [
            *("-c", os.devnull, "--noconftest", "--disable-plugin-autoload", "--capture=no"),
            *(f"-pno:{name}" for name in ("terminal", "cacheprovider", "logging", "faulthandler")),
            *("-p", "pytest_benchmark.plugin", "--benchmark-quiet", "--assert=plain"),
            f"--benchmark-storage={storage}",
            *([f"--benchmark-json={benchmark_json}"] if benchmark_json else []),
            *([f"-k={keyword}"] if keyword else []),
        ]
        status = pytest.main(arguments, plugins=[plugin])
    if plugin.error is not None:
        raise plugin.error
    if status == pytest.ExitCode.INTERRUPTED:
        raise KeyboardInterrupt
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise UsageError(f"pytest-benchmark's session ended with {status!r}")
