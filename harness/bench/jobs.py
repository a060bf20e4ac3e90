"""Which benchmarks a run's settings select."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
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


def select_jobs(
    selection: Selection,
    ops: Sequence[str],
    devices: Mapping[str, Device],
    base_ops: Mapping[str, Sequence[str]],
) -> Iterator[Job]:
    """Model-sized cases for GPUs, scaled-down ones for CPUs, and on both any that -k names.

    A kernel that only the base has is selected too, so that its loss shows.
    """
    offers = {name: {*registry.backend(name).ops, *base_ops.get(name, ())} for name in devices}
    for name in dict.fromkeys(ops or registry.op_names()):
        for backend in (backend for backend, offered in offers.items() if name in offered):
            yield from _jobs(selection, registry.op(name), backend, devices[backend])


def _jobs(selection: Selection, op: Op[Any], backend: str, device: Device) -> Iterator[Job]:
    named = selection.spellings(op)
    listed = {each.case if device.gpu else each.small: each for each in selection.benchmarks(op)}
    for case in named if selection.is_exact else {**listed, **named}:
        job = Job(op, case, backend, spelling=named.get(case))
        yield (
            replace(job, name=listed[case].name, sweep=listed[case].sweep)
            if case in listed
            else job
        )
