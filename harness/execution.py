"""Running a kernel under guards. This is what a worker process does, and it has no reference."""

import importlib
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kernelgauge import registry
from kernelgauge.backend import Backend
from kernelgauge.call import Call
from kernelgauge.errors import CompileError, DeviceLost, Unavailable, Unsupported
from kernelgauge.faults import Fault, KernelFault
from kernelgauge.guards import Poison
from kernelgauge.kernel import Kernel
from kernelgauge.memory import Memory
from kernelgauge.op import Needs
from kernelgauge.references.formats import FLOATS, Array, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.reports.results import Device
from kernelgauge.stage import Harvest, Stage

# A stale plan shows as well on a small case, so a larger one is spared the extra call.
_LARGEST_PRIMED = 1 << 20
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|ALLOC_FAILED", re.IGNORECASE)


@dataclass(frozen=True)
class Opened:
    backend: Backend
    memory: Memory
    device: Device


@dataclass(frozen=True)
class Job:
    """twice: run again with the other poison, and on a side stream. picks: as in `Sample`."""

    backend: str
    op: str
    call: Call
    guard_pages: bool = False
    twice: bool = True
    picks: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Outcome:
    """runs: the outputs by name, and the second run's too if they differ from the first's."""

    precision: Precision
    runs: tuple[Mapping[str, Array], ...]


@cache
def _memory(arrays: str, device: str) -> Memory:
    try:
        module = importlib.import_module(f"{registry.BACKENDS}.{arrays}.memory")
    except ImportError as error:
        extra = "cuda12 or cuda13" if arrays == "cupy" else arrays
        raise Unavailable(f"{error}: install kernelgauge with its {extra} extra") from error
    memory: Memory = module.open_memory(device)
    return memory


@cache
def _opened(backend: Backend) -> Opened:
    memory = _memory(backend.arrays, backend.device)
    device = memory.describe()
    described = backend.start(device) if backend.start else None
    return Opened(backend, memory, described or device)


def open_backend(name: str) -> Opened:
    """The backend in this process, started on first use. Raises `Unavailable`."""
    return _opened(registry.backend(name))


def describe(backend: str) -> Device:
    return open_backend(backend).device


def accept(backend: str, op: str, needs: Needs) -> None:
    """Raises `Unsupported` unless some kernel lists the dtypes and names the options."""
    registry.backend(backend).select(op, needs)


def select(opened: Opened, op: str, call: Call) -> Kernel:
    return opened.backend.select(op, registry.op(op).needs(call))


def execute(job: Job) -> Outcome:
    """Raises `Unsupported`, or `KernelFault` for whatever shows without a reference."""
    opened = open_backend(job.backend)
    memory, kernel = opened.memory, select(opened, job.op, job.call)
    with attributed(memory):
        stage = Stage(memory, kernel, job.call, guard_pages=job.guard_pages)
        precision = kernel.precision(stage.arguments)
        if precision.finite_only and not _all_finite(job.call):
            raise Unsupported("the kernel declares that it does not handle NaN or inf")
        if job.twice and job.call.layouts() != {"contiguous"}:
            _prime(memory, kernel, job.call)

        memory.write(stage.regions(Poison.NAN))
        returned = stage.run()
        memory.synchronize()
        harvests = [stage.harvest(returned, Poison.NAN)]
        if job.twice:
            with memory.written_late(stage.regions(Poison.LARGE)):
                returned = stage.run()
            memory.synchronize()
            harvests.append(stage.harvest(returned, Poison.LARGE))
            _require_written(*harvests)
    runs = [harvest.values for harvest in harvests]
    if job.twice and all(runs[0][name].tobytes() == runs[1][name].tobytes() for name in runs[0]):
        runs.pop()
    if job.picks is not None:
        runs = [{name: run[name][pick] for name, pick in job.picks.items()} for run in runs]
    return Outcome(precision, tuple(runs))


def _all_finite(call: Call) -> bool:
    arrays = (tensor.values for _, tensor in call.tensors())
    return all(np.isfinite(array).all() for array in arrays if dtype_name(array.dtype) in FLOATS)


def _prime(memory: Memory, kernel: Kernel, call: Call) -> None:
    """Show the kernel the same shapes in another layout, in case it keeps a plan for each shape."""
    plain = call.made_contiguous()
    if plain.footprint(sparse=False) <= _LARGEST_PRIMED:
        # The contiguous cases report whatever this call raises. This case is about the next call.
        with suppress(Exception):
            stage = Stage(memory, kernel, plain)
            memory.write(stage.regions(Poison.NAN))
            stage.run()
        memory.synchronize()


def _require_written(first: Harvest, second: Harvest) -> None:
    for name, poisoned in first.poisoned.items():
        # No result is a NaN in one run and a large number in the other by chance.
        if (unwritten := poisoned & second.poisoned[name]).any():
            index = [int(at) for at in np.unravel_index(unwritten.argmax(), unwritten.shape)]
            raise KernelFault(
                Fault.LEFT_UNWRITTEN,
                f"left unwritten, or added to what was there: {np.count_nonzero(unwritten)} of "
                f"{unwritten.size} elements of {name}, first at {index}",
            )


@contextmanager
def attributed(memory: Memory) -> Iterator[None]:
    """Turn whatever a kernel raises into `KernelFault`, after asking if the device survived."""
    try:
        yield
    except SystemExit as error:
        raise KernelFault(Fault.CRASH, f"the kernel called exit({error.code!r})") from None
    except Exception as error:
        try:
            memory.synchronize()
        except DeviceLost as lost:
            raise KernelFault(Fault.CRASH, f"the device was lost: {lost}") from None
        if isinstance(error, Unsupported | KernelFault):
            raise
        raise _as_fault(error) from error


def _as_fault(error: Exception) -> KernelFault:
    if isinstance(error, CompileError):
        return KernelFault(Fault.COMPILE_ERROR, str(error))
    if isinstance(error, DeviceLost):
        return KernelFault(Fault.CRASH, f"the device was lost: {error}")
    reason = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)
    harness = Path(__file__).parent
    own = [
        f for f in frames if Path(f.filename).parent != harness and "contextlib" not in f.filename
    ]
    if own:
        reason += f" ({Path(own[0].filename).name}, line {own[0].lineno})"
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
        return KernelFault(Fault.OUT_OF_MEMORY, f"out of memory: {reason}")
    return KernelFault(Fault.EXCEPTION, reason)
