"""Times kernels that run on the CPU, by the host's clock."""

import ctypes
import platform
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from kernelgauge.bench.timers.timer import BANDWIDTH, Batch, Probe, Sampler, Timer
from kernelgauge.engine.spread import cores
from kernelgauge.memory import Memory
from kernelgauge.references.formats import Array

# More than one core's L2. A server's shared L3 is too large to empty between short kernels.
CPU_CACHE_BYTES = 4 << 20

# mallopt's M_TRIM_THRESHOLD, and its M_MMAP_THRESHOLD at the most that it allows.
_MALLOC_SETTINGS = {-1: 1 << 30, -3: 32 << 20}
# Other threads' time is counted at the scheduler's tick, which a shorter nap could miss.
_NAP_S, _MOST_NAPS = 5e-3, 50
_COPIES = 8
_MATRIX_SIDE = 768


class HostTimer(Timer):
    batch_s = 2e-3
    most_launches = 64
    cache_bytes = CPU_CACHE_BYTES

    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        _keep_freed_memory()

    @contextmanager
    def launched(self, batch: Batch) -> Iterator[Sampler]:
        with super().launched(batch) as sampler:
            yield sampler
        _wait_until_idle()

    def copy(self, source: Any, destination: Any, start: int, size: int) -> None:
        destination[start : start + size] = source[:size]

    def flush(self) -> None:
        self._filler.max()

    def probes(self, units: Collection[str]) -> Iterator[Probe]:
        threads = cores()
        pairs = [np.ones((2, self.cache_bytes), np.uint8) for _ in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            moved = _COPIES * sum(pair.nbytes for pair in pairs)
            yield Probe([BANDWIDTH], moved, lambda: list(pool.map(_copy_often, pairs)))
        matrix = np.random.default_rng(0).standard_normal((_MATRIX_SIDE, _MATRIX_SIDE), np.float32)
        yield Probe(units, 2 * _MATRIX_SIDE**3, lambda: matrix @ matrix)

    @cached_property
    def _filler(self) -> Array:
        return np.ones(2 * self.cache_bytes, np.uint8)


def _keep_freed_memory() -> None:
    """Stop glibc from returning a kernel's temporaries to the system after each call.

    Whether it does depends on what the process has freed before, and the page faults can take
    longer than the kernel. So two processes would disagree about the same code.
    """
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _MALLOC_SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def _wait_until_idle() -> None:
    """OpenMP's and BLAS's threads spin after their work, on cores that the next turn needs."""
    for _ in range(_MOST_NAPS):
        before = time.process_time()
        time.sleep(_NAP_S)
        if time.process_time() - before < _NAP_S / 4:
            return


def _copy_often(pair: Array) -> None:
    for _ in range(_COPIES):
        pair[1] = pair[0]
