"""What benchmarking needs from a device: a clock, a cache flush, copies and peak-rate probes."""

import gc
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil

from kernelgauge.memory import Memory
from kernelgauge.reports.results import AxisValue

HOST_CLOCK = "host clock"
# A probe of memory stands for this unit, beside the dtypes that name arithmetic units.
BANDWIDTH = "bytes"

Launch = Callable[[], object]
# Runs a batch this many times, and returns the seconds that each took.
Sampler = Callable[[int], list[float]]


class NotReplayable(Exception):
    """A kernel's work cannot be recorded, so it has to be timed as Python launches it."""


@dataclass(frozen=True)
class Batch:
    """Launches that are timed as one: all of `launches` in order, `repeats` times over.

    flush: whether the cache is emptied first, outside the timed part.
    """

    launches: Sequence[Launch]
    repeats: int = 1
    flush: bool = False

    def __len__(self) -> int:
        return len(self.launches) * self.repeats

    def run(self) -> None:
        for _ in range(self.repeats):
            for launch in self.launches:
                launch()


@dataclass(frozen=True)
class Probe:
    """Work that keeps some units as busy as they can be, and its bytes or operations."""

    units: Collection[str]
    amount: int
    launch: Launch


class Timer(ABC):
    # The names of the methods behind `replayed` and `launched`.
    replay_method = HOST_CLOCK
    launch_method = HOST_CLOCK
    # A batch lasts about this long, which hides the cost of reading the clock.
    batch_s: float
    most_launches: int
    cache_bytes: int
    # Whether an array may start anywhere in its buffer.
    shifts_arrays = True

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    @abstractmethod
    def copy(self, source: Any, destination: Any, start: int, size: int) -> None:
        """Copy the first `size` bytes of one buffer to `start` in another, on the device."""

    @abstractmethod
    def flush(self) -> None:
        """Read enough other memory to push everything out of the cache."""

    @abstractmethod
    def probes(self, units: Collection[str]) -> Iterator[Probe]:
        """For `BANDWIDTH`, and for as many of these arithmetic units as can be measured."""

    @contextmanager
    def replayed(self, batch: Batch) -> Iterator[Sampler]:
        """Time the device's work alone. Raises `NotReplayable` on entry if it cannot."""
        with self.launched(batch) as sampler:
            yield sampler

    @contextmanager
    def launched(self, batch: Batch) -> Iterator[Sampler]:
        """Time the batch by calling it, which works for any kernel."""

        def once() -> float:
            if batch.flush:
                self.flush()
            self.memory.synchronize()
            start = time.perf_counter()
            batch.run()
            self.memory.synchronize()
            return time.perf_counter() - start

        with _collector_paused():
            yield lambda count: [once() for _ in range(count)]

    @property
    def replays_probes(self) -> bool:
        """Probes are long, so launching them is exact enough wherever the device has the clock."""
        return False

    def warm_up(self, launch: Launch) -> None:
        """Have the kernel compile and set up whatever it keeps."""
        launch()
        self.memory.synchronize()

    def free_bytes(self) -> int:
        return int(psutil.virtual_memory().available)

    def clocks(self) -> Mapping[str, AxisValue]:
        return {}

    def trim(self) -> None:  # noqa: B027 (only a caching allocator has anything to give back)
        """Give idle memory back, since other workers share the device."""


@contextmanager
def _collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
