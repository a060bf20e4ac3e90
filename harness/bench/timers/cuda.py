"""Times CUDA kernels by graph replay, or by events behind a hold-up if they cannot be captured.

It goes through the driver, so PyTorch's and CuPy's kernels are timed in the very same way.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from kernelgauge.bench.timers.cuda_probes import CudaProbes, matrix_probes
from kernelgauge.bench.timers.nvml import read_clocks
from kernelgauge.bench.timers.timer import Batch, Launch, NotReplayable, Probe, Sampler, Timer
from kernelgauge.cuda.driver import api, check
from kernelgauge.cuda.memory import CudaMemory
from kernelgauge.reports.results import AxisValue

_LONGEST_HOLD_S = 20e-3


class CudaTimer(Timer):
    replay_method = "CUDA graph replay"
    launch_method = "CUDA events"
    batch_s = 0.5e-3
    most_launches = 32

    memory: CudaMemory

    def __init__(self, memory: CudaMemory) -> None:
        super().__init__(memory)
        device = check(api.cuDeviceGet(memory.index))
        size = api.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
        self.cache_bytes = int(check(api.cuDeviceGetAttribute(size, device)))
        self._pci_address = check(api.cuDeviceGetPCIBusId(32, device)).split(b"\0")[0].decode()
        self._probes = CudaProbes(memory)
        self._events: list[Any] = []

    def copy(self, source: Any, destination: Any, start: int, size: int) -> None:
        origin, target = self.memory.address(source), self.memory.address(destination) + start
        check(api.cuMemcpyDtoDAsync(target, origin, size, self._stream()))

    def flush(self) -> None:
        # Reading leaves the cache clean. After a memset, the kernel would pay for the write-back.
        self._probes.stream(self._filler)

    def probes(self, units: Collection[str]) -> Iterator[Probe]:
        yield from self._probes.probes()
        yield from matrix_probes(self.memory.index, units)

    def warm_up(self, launch: Launch) -> None:
        # Libraries keep workspaces for each stream, so this is the one that is captured.
        self.memory.synchronize()
        with self.memory.on_side_stream():
            super().warm_up(launch)

    @contextmanager
    def replayed(self, batch: Batch) -> Iterator[Sampler]:
        self.memory.synchronize()
        with self.memory.on_side_stream():
            stream, graph = self._stream(), self._capture(batch)

            def replay() -> None:
                check(api.cuGraphLaunch(graph, stream))

            try:
                yield partial(self._between_events, replay, self.flush if batch.flush else None)
            finally:
                self.memory.synchronize()
                check(api.cuGraphExecDestroy(graph))

    @contextmanager
    def launched(self, batch: Batch) -> Iterator[Sampler]:
        start = time.perf_counter()
        batch.run()
        hold_s = min(2 * (time.perf_counter() - start), _LONGEST_HOLD_S)

        def prepare() -> None:
            self.memory.synchronize()
            if batch.flush:
                self.flush()
            self._probes.hold_up(hold_s)

        yield partial(self._between_events, batch.run, prepare)

    def free_bytes(self) -> int:
        status, free, _ = api.cuMemGetInfo()
        return int(check((status, free)))

    def clocks(self) -> Mapping[str, AxisValue]:
        return read_clocks("", self._pci_address)

    def trim(self) -> None:
        self.memory.trim()

    @cached_property
    def _filler(self) -> Any:
        return self._probes.filled(2 * self.cache_bytes)

    def _stream(self) -> Any:
        return api.CUstream(self.memory.current_stream())

    def _capture(self, batch: Batch) -> Any:
        """An executable graph of the batch.

        Workspaces that the kernel frees stay in its library's cache, and nothing else runs in
        this process until the graph is destroyed. The relaxed mode lets that cache grow.
        """
        if batch.flush:
            self.flush()  # its buffer must not take the place of a freed workspace later
        stream = self._stream()
        relaxed = api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        check(api.cuStreamBeginCapture(stream, relaxed))
        failure = None
        try:
            batch.run()
        except Exception as error:  # each library has its own for a wait or a copy to the host
            failure = str(error)
        status, graph = api.cuStreamEndCapture(stream)
        if status:
            self._forget_failed_capture(batch.launches[0])
            raise NotReplayable(failure or status.name)
        try:
            if failure is not None or not check(api.cuGraphGetNodes(graph)):
                raise NotReplayable(failure or "it queued nothing on the current stream")
            return check(api.cuGraphInstantiate(graph, 0))
        finally:
            check(api.cuGraphDestroy(graph))

    def _forget_failed_capture(self, launch: Launch) -> None:
        """CUDA's runtime keeps the capture's error, and reports it once, at the next launch."""
        try:
            launch()
        except Exception:
            launch()
        self.memory.synchronize()

    def _between_events(
        self, work: Launch, prepare: Callable[[], None] | None, count: int
    ) -> list[float]:
        """All of it is queued before any is read, so the device never waits for the host."""
        while len(self._events) < count:
            self._events.append([check(api.cuEventCreate(0)) for _ in range(2)])
        stream, pairs = self._stream(), self._events[:count]
        for start, end in pairs:
            if prepare:
                prepare()
            check(api.cuEventRecord(start, stream))
            work()
            check(api.cuEventRecord(end, stream))
        self.memory.synchronize()
        return [1e-3 * check(api.cuEventElapsedTime(start, end)) for start, end in pairs]
