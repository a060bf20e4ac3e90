"""Times WebGPU kernels by replaying their dispatches between timestamp queries."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from kernelgauge import wgsl
from kernelgauge.bench.timers.host import CPU_CACHE_BYTES
from kernelgauge.bench.timers.nvml import read_clocks, read_free_bytes
from kernelgauge.bench.timers.timer import (
    BANDWIDTH,
    Batch,
    Launch,
    NotReplayable,
    Probe,
    Sampler,
    Timer,
)
from kernelgauge.memory import Memory
from kernelgauge.reports.results import AxisValue

_SHADER = wgsl.Shader(Path(__file__).with_name("probes.wgsl"))

# WebGPU does not tell. This is a little more than the L2 of an H100 or H200, and twice it is the
# largest binding that every device allows.
_GPU_CACHE_BYTES = 64 << 20
_ASSUMED_FREE_BYTES = 4 << 30
_TILE_BYTES = 256 * 4 * 16
_FLOPS_PER_GROUP = 256 * 64 * 128 * 2
_GPU_GROUPS, _CPU_GROUPS = 8192, 16

# Timestamps are believed if they account for most of a wall-clock time of at least this length.
_CHECKED_S = 10e-3
_CREDIBLE_SHARE = (0.75, 1.02)
_CHECKS = 10


class WebGpuTimer(Timer):
    replay_method = "WebGPU timestamps"
    batch_s = 0.5e-3
    most_launches = 32
    shifts_arrays = False  # a plain shader binds its whole buffer

    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        self._context = wgsl.context()
        self.cache_bytes = _GPU_CACHE_BYTES if self._context.gpu else CPU_CACHE_BYTES
        self._groups = _GPU_GROUPS if self._context.gpu else _CPU_GROUPS
        self._name = self._context.device.adapter.info["device"]
        self._sink = wgsl.empty([4])
        self._fence = _recorded(partial(_SHADER.dispatch_plain, 1, self._sink, entry="fence"))

    def copy(self, source: Any, destination: Any, start: int, size: int) -> None:
        device = self._context.device
        encoder = device.create_command_encoder()
        encoder.copy_buffer_to_buffer(source, 0, destination, start, size)
        device.queue.submit([encoder.finish()])

    def flush(self) -> None:
        self._stream("scan", self._sink)

    def probes(self, units: Collection[str]) -> Iterator[Probe]:
        size = self._filler.buffer.size
        yield Probe([BANDWIDTH], 2 * size, partial(self._stream, "copy", wgsl.empty([size], "u8")))
        yield Probe(units, self._groups * _FLOPS_PER_GROUP, self._multiply_add)

    @contextmanager
    def replayed(self, batch: Batch) -> Iterator[Sampler]:
        if not self._has_credible_timestamps:
            raise NotReplayable("the device's timestamps are absent or disagree with the clock")
        launches = [_recorded(launch) for launch in batch.launches]
        if not all(launches):
            raise NotReplayable("it dispatched nothing through kernelgauge.wgsl")
        timed = [dispatch for launch in launches for dispatch in (*self._fence, *launch)]
        # The timed pass starts behind other work, as a kernel in a model does.
        lead_in = _recorded(self.flush) if batch.flush else self._fence
        once = partial(wgsl.time_dispatches, timed * batch.repeats, before=lead_in)
        yield lambda count: [once() for _ in range(count)]

    @property
    def replays_probes(self) -> bool:
        return self._has_credible_timestamps

    def free_bytes(self) -> int:
        if not self._context.gpu:
            return super().free_bytes()
        return read_free_bytes(self._name) or _ASSUMED_FREE_BYTES

    def clocks(self) -> Mapping[str, AxisValue]:
        return read_clocks(self._name) if self._context.gpu else {}

    def trim(self) -> None:
        self.memory.synchronize()  # wgpu frees dropped buffers when it next waits

    @cached_property
    def _filler(self) -> wgsl.Array:
        return wgsl.empty([2 * self.cache_bytes], "u8")

    @cached_property
    def _has_credible_timestamps(self) -> bool:
        if "timestamp-query" not in self._context.features:
            return False
        dispatches = _recorded(self._multiply_add)
        for _ in range(_CHECKS):
            self.memory.synchronize()
            start = time.perf_counter()
            stamped = wgsl.time_dispatches(dispatches)
            elapsed = time.perf_counter() - start
            if (
                elapsed >= _CHECKED_S
                and _CREDIBLE_SHARE[0] < stamped / elapsed < _CREDIBLE_SHARE[1]
            ):
                return True
            if elapsed < 4 * _CHECKED_S:
                dispatches = dispatches * 2
        return False

    def _stream(self, entry: str, destination: wgsl.Array) -> None:
        groups = self._filler.buffer.size // _TILE_BYTES
        _SHADER.dispatch_plain(groups, destination, self._filler, entry=entry)

    def _multiply_add(self) -> None:
        _SHADER.dispatch_plain(self._groups, self._sink, entry="multiply_add")


def _recorded(launch: Launch) -> list[wgsl.Dispatch]:
    with wgsl.record() as dispatches:
        launch()
    return dispatches
