"""Which benchmarks a run's settings select."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kernelgauge import registry
from kernelgauge.case import Case
from kernelgauge.op import Op
from kernelgauge.reports.results import Device
from kernelgauge.selection import Selection


@dataclass(frozen=True)
class Job:
    """One case on one backend. `spelling` is its id as -k had it, if -k named it."""

    op: Op[Any]
    case: Case
    backend: str
    name: str | None = None
    sweep: str | None = None
    spelling: str | None = None

    @cached_property
    def case_id(self) -> str:
        return self.op.case_id(self.case)


def select_jobs(selection: Selection, devices: Mapping[str, Device]) -> Iterator[Job]:
    """Model-sized cases for GPUs, scaled-down ones for CPUs, and on both any that -k names."""
    offers = {backend.name: backend.ops for backend in selection.backends}
    for op in map(registry.op, selection.ops):
        named = selection.spellings(op)
        for backend, device in devices.items():
            if op.name not in offers[backend]:
                continue
            listed = {each.case if device.gpu else each.small: each for each in op.benchmarks}
            for case in named if selection.is_exact else {**listed, **named}:
                name, sweep = (
                    (listed[case].name, listed[case].sweep) if case in listed else (None, None)
                )
                yield Job(op, case, backend, name, sweep, named.get(case))
