"""What a worker does for benchmarks: it keeps verified calls on the device, and times them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from kernelgauge import execution, registry
from kernelgauge.bench.roofline import Ceilings, measure_ceilings
from kernelgauge.bench.rotation import Rotation
from kernelgauge.bench.rounds import Pace, Round
from kernelgauge.bench.timers.host import HostTimer
from kernelgauge.bench.timers.timer import Timer
from kernelgauge.call import Call
from kernelgauge.memory import Memory
from kernelgauge.reports.results import AxisValue

# By backend and case id.
_staged: dict[tuple[str, str], Rotation] = {}


def offered_ops(backend: str) -> list[str]:
    """It has none if it is unknown here, as a new backend is to the base."""
    known = registry.backends()
    return known[backend].ops if backend in known else []


def free_bytes(backend: str) -> int:
    with _timing(backend) as timer:
        return timer.free_bytes()


def ceilings(backend: str, units: Collection[str]) -> Ceilings:
    with _timing(backend) as timer:
        measured = measure_ceilings(timer, units)
        timer.trim()
        return measured


def stage(backend: str, case: str, op: str, call: Call, touched: int) -> int:
    """Returns the bytes that it now holds on the device."""
    with _timing(backend) as timer:
        kernel = execution.select(execution.open_backend(backend), op, call)
        rotation = _staged[backend, case] = Rotation(timer, kernel, call, touched)
        return rotation.footprint


def is_staged(backend: str, case: str) -> bool:
    return (backend, case) in _staged


def calibrate(backend: str, case: str) -> Pace:
    with _timing(backend):
        return _staged[backend, case].calibrate()


def time_round(backend: str, case: str, pace: Pace, seed: int) -> Round:
    with _timing(backend):
        return _staged[backend, case].time_round(pace, seed)


def release(backend: str, case: str) -> Mapping[str, AxisValue]:
    """Returns the device's clocks, as the last round left them."""
    with _timing(backend) as timer:
        clocks = timer.clocks()
        _staged.pop((backend, case), None)
        timer.trim()
        return clocks


@contextmanager
def _timing(backend: str) -> Iterator[Timer]:
    opened = execution.open_backend(backend)
    with execution.attributed(opened.memory):
        yield _timer(opened.backend.arrays, opened.backend.device, opened.memory)


@cache
def _timer(arrays: str, device: str, memory: Memory) -> Timer:
    # Each of the GPU timers imports a library that may not be installed.
    if arrays == "wgpu":
        from kernelgauge.bench.timers.webgpu import WebGpuTimer

        return WebGpuTimer(memory)
    if device == "cpu":
        return HostTimer(memory)
    from kernelgauge.bench.timers.cuda import CudaTimer
    from kernelgauge.cuda.memory import CudaMemory

    assert isinstance(memory, CudaMemory)
    return CudaTimer(memory)
