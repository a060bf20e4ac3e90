"""Times kernels that run on the CPU, by the host's clock."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from kernelgauge.bench.timers.timer import BANDWIDTH, Probe, Timer
from kernelgauge.engine.spread import cores
from kernelgauge.references.formats import Array

# More than one core's L2. A server's shared L3 is too large to empty between short kernels.
CPU_CACHE_BYTES = 4 << 20

_COPIES = 8
_MATRIX_SIDE = 768


class HostTimer(Timer):
    batch_s = 2e-3
    most_launches = 64
    cache_bytes = CPU_CACHE_BYTES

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


def _copy_often(pair: Array) -> None:
    for _ in range(_COPIES):
        pair[1] = pair[0]
