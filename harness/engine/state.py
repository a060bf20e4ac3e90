"""What one pytest process shares among its checks. Nothing starts until a check is collected."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pytest

from kernelgauge import provenance, registry
from kernelgauge.backend import Backend
from kernelgauge.checker import Checker
from kernelgauge.engine import spread
from kernelgauge.errors import UsageError
from kernelgauge.reports.results import Device, Run
from kernelgauge.settings import Settings


class State:
    """worker: pytest-xdist's description of this process, if it is one of its workers."""

    def __init__(self, settings: Settings, worker: Mapping[str, Any] | None) -> None:
        self.settings = settings
        self.planned = 0
        self.announced = worker is None  # whether the controller has been sent the run line
        self._worker = worker
        self._present: dict[str, Device] = {}
        self._absent: dict[str, str] = {}

    @cached_property
    def checker(self) -> Checker:
        sharers = 1 if self._worker is None else spread.take_share(self._worker)
        return Checker(self.settings, sharers=sharers)

    def start(self, backends: Sequence[Backend], *, required: bool) -> list[Backend]:
        """Those that run here. With `required`, one that does not is a `UsageError`."""
        present, absent = self.checker.pool.survey(backend.name for backend in backends)
        self._present.update(present)
        self._absent.update(absent)
        require_started(self.settings, present, absent if required else {})
        return [backend for backend in backends if backend.name in present]

    def run(self) -> Run:
        return provenance.run_record(self.settings, self._present, self._absent, self.planned)

    def close(self) -> None:
        if "checker" in vars(self):
            self.checker.close()


def require_started(
    settings: Settings, present: Mapping[str, Device], missed: Mapping[str, str]
) -> None:
    for name, remedy in missed.items():
        raise UsageError(f"the backend {name} cannot start: {remedy}")
    if settings.sanitize and not any(registry.backend(name).on_cuda for name in present):
        raise UsageError("--sanitize checks CUDA kernels, and no selected backend runs on CUDA")
    if settings.require_gpu and not any(device.gpu for device in present.values()):
        raise UsageError(
            "--require-gpu: no selected backend runs on a GPU; see `kernelgauge doctor`"
        )


STATE = pytest.StashKey[State]()
