"""Sets of workers that verify and stage benchmarks side by side, each driven by a thread."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kernelgauge import registry
from kernelgauge.bench import staging
from kernelgauge.bench.contender import Contender, Withdrawn
from kernelgauge.bench.jobs import Job
from kernelgauge.bench.revision import Revision
from kernelgauge.checker import Checker
from kernelgauge.errors import Unavailable, UsageError
from kernelgauge.faults import KernelFault
from kernelgauge.reports.results import Device
from kernelgauge.settings import Settings
from kernelgauge.workers.client import Worker


@dataclass(frozen=True)
class Entry:
    """A benchmark's contenders. There is no base outside the gate, or for a new kernel."""

    job: Job
    head: Contender
    base: Contender | None

    @property
    def contenders(self) -> tuple[Contender, ...]:
        return (self.head,) if self.base is None else (self.head, self.base)

    def stage(self) -> int:
        """Returns the bytes that it adds on the device."""
        held = 0
        for contender in self.contenders:
            with suppress(Withdrawn):
                held += contender.stage()
        return held

    def release(self) -> None:
        for contender in self.contenders:
            with suppress(Withdrawn):
                contender.release()


@dataclass(frozen=True)
class BaseSurvey:
    """What runs at the base: each backend's device and ops, or why it has none."""

    devices: dict[str, Device]
    ops: dict[str, list[str]]
    broken: dict[str, str]
    missing: dict[str, str]

    def has(self, job: Job) -> bool:
        return job.op.name in self.ops.get(job.backend, ())


class Lane:
    """Workers for the working tree and, in the gate, workers that see the base instead."""

    def __init__(
        self, settings: Settings, revision: Revision | None, backends: Sequence[str]
    ) -> None:
        self.head = Checker(settings)
        self._base = None if revision is None else Checker(settings)
        self.entries: list[Entry] = []
        # Asking for a runner starts its library's import, so that they all load at once.
        for name in backends:
            self.head.pool.runner(name)
            if self._base and revision:
                worker = self._base.pool.runner(name)
                assert isinstance(worker, Worker)
                plugins = ((registry.load_plugin, path) for path in _plugins_at(revision, settings))
                worker.prepare = [(Revision.enter, revision), *plugins]

    def survey_base(self, backends: Mapping[str, Device]) -> BaseSurvey:
        survey = BaseSurvey({}, {}, {}, {})
        if self._base is None:
            return survey
        for name in backends:
            try:
                if ops := self._base.pool.runner(name).submit(staging.offered_ops, name)():
                    survey.devices[name], survey.ops[name] = self._base.pool.device(name), ops
                else:
                    survey.missing[name] = "it is new"
            except (Unavailable, UsageError) as error:
                survey.broken[name] = str(error)
            except KernelFault as error:
                survey.broken[name] = error.reason
        return survey

    def enter(self, job: Job, *, with_base: bool) -> int:
        """Verify a benchmark and stage it. Returns the bytes that it holds on the device."""
        base = Contender(job, self._base) if self._base and with_base else None
        self.entries.append(Entry(job, Contender(job, self.head), base))
        return self.entries[-1].stage()

    def start_afresh(self, entries: list[Entry]) -> None:
        """Keep only these entries, and end the workers that they were timed in."""
        self.entries = entries
        for contender in (contender for entry in entries for contender in entry.contenders):
            contender.restart()

    def close(self) -> None:
        self.head.close()
        if self._base:
            self._base.close()


def on_each(lanes: Sequence[Lane], task: Callable[[Lane], None]) -> None:
    """Run a task on all lanes at once, and wait for them. An interrupt does not wait."""
    threads = ThreadPoolExecutor(len(lanes))
    try:
        list(threads.map(task, lanes))
    finally:
        threads.shutdown(wait=False)


def _plugins_at(revision: Revision, settings: Settings) -> list[str]:
    """A plug-in from outside the repository is the same on both sides. A new one is left out."""
    paths = ((revision.counterpart(plugin), plugin) for plugin in settings.plugins)
    return [
        str(moved or Path(plugin).resolve())
        for moved, plugin in paths
        if not moved or moved.is_file()
    ]
