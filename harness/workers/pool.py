"""The workers of one harness process, and which of them each backend runs in."""

from collections.abc import Iterable

from kernelgauge import execution, registry
from kernelgauge.backend import Backend
from kernelgauge.errors import Unavailable
from kernelgauge.faults import KernelFault
from kernelgauge.reports.results import Device
from kernelgauge.settings import Settings
from kernelgauge.workers import sanitizer
from kernelgauge.workers.client import InProcess, Runner, Worker


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._runners: dict[str, Runner] = {}
        self._sanitizers: dict[str, sanitizer.Sanitizer] = {}
        self._devices: dict[str, Device | Unavailable] = {}

    def _worker(self, backend: Backend, wrapper: Iterable[str] = ()) -> Worker:
        sources = [registry.op(op).source for op in backend.ops if not backend.package]
        unbundled = dict.fromkeys(s for s in [*sources, backend.source] if not s.is_bundled)
        prepare = [
            *((registry.load_plugin, plugin) for plugin in self._settings.plugins),
            *((registry.Source.load, source) for source in unbundled),
        ]
        return Worker(backend.arrays, prepare=prepare, wrapper=list(wrapper))

    def runner(self, name: str) -> Runner:
        """The bundled backends of one library share a process. Any other has its own."""
        backend = registry.backend(name)
        key = backend.source.module if backend.source.is_bundled else name
        if key not in self._runners:
            self._runners[key] = self._worker(backend) if self._settings.isolate else InProcess()
        return self._runners[key]

    def device(self, name: str) -> Device:
        """Start a backend. Raises `Unavailable`, which says how to enable it."""
        if name not in self._devices:
            runner = self.runner(name)
            try:
                self._devices[name] = runner.submit(execution.describe, name)()
                if isinstance(runner, Worker):  # a replacement opens it outside any case's time
                    runner.prepare.append((execution.describe, name))
            except Unavailable as error:
                self._devices[name] = error
            except KernelFault as error:
                self._devices[name] = Unavailable(f"it failed to start: {error.reason}")
        device = self._devices[name]
        if isinstance(device, Unavailable):
            raise device
        return device

    def survey(self, names: Iterable[str]) -> tuple[dict[str, Device], dict[str, str]]:
        """The backends that run here, and how to enable each of the others."""
        runners = {name: self.runner(name) for name in names}  # their libraries load side by side
        present, absent = {}, {}
        for name in runners:
            try:
                present[name] = self.device(name)
            except Unavailable as error:
                absent[name] = str(error)
        return present, absent

    def sanitize(self, name: str, job: execution.Job) -> None:
        """With --sanitize, run a CUDA job again under each tool. Raises `KernelFault`."""
        backend = registry.backend(name)
        if self._settings.sanitize and backend.on_cuda:
            if name not in self._sanitizers:
                self._sanitizers[name] = sanitizer.Sanitizer(lambda w: self._worker(backend, w))
            self._sanitizers[name].run(job, self._settings.timeout)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()
        for tools in self._sanitizers.values():
            tools.close()
        self._runners.clear()
        self._sanitizers.clear()
