"""The part of `Memory` that is the same for every array library on an NVIDIA GPU."""

import ctypes
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate
from typing import Any

import numpy as np

from kernelgauge.cuda.driver import activate, api, check, device_properties
from kernelgauge.cuda.guard_pages import GuardedBytes, GuardPages
from kernelgauge.errors import DeviceLost, Unavailable, Unsupported
from kernelgauge.memory import Memory, Region
from kernelgauge.reports.results import Device

# Long enough for Python to queue a kernel on the wrong stream, and for that kernel to start.
_HOLD_MICROSECONDS = 2000
_HUGE_BYTES = 1 << 31


class CudaMemory(Memory):
    """Buffers are the library's own one-axis u8 arrays."""

    has_guard_pages = True

    def __init__(self, device: str, versions: Mapping[str, str]) -> None:
        if not (match := re.fullmatch(r"cuda(?::(\d+))?", device)):
            raise Unavailable(f'the device is {device!r}; use "cuda" or "cuda:N"')
        self.index = int(match[1] or 0)
        activate(self.index)
        self._versions = versions
        self._capacity = int(check(api.cuMemGetInfo()))
        try:
            self._guard_pages: GuardPages | None = GuardPages(self.index)
        except RuntimeError:  # some virtual GPUs have no virtual memory calls
            self._guard_pages, self.has_guard_pages = None, False

    @abstractmethod
    def new_buffer(self, size: int) -> Any:
        """From the library's allocator. Raises `MemoryError`."""

    @abstractmethod
    def adopt(self, memory: GuardedBytes) -> Any:
        """A buffer over `memory` that keeps it alive."""

    @abstractmethod
    def trim(self) -> None:
        """Give the allocator's idle memory back to the driver."""

    @abstractmethod
    def address(self, buffer: Any) -> int: ...

    @abstractmethod
    def current_stream(self) -> int: ...

    @abstractmethod
    def on_side_stream(self) -> AbstractContextManager[object]:
        """Makes current a stream that does not synchronize with the default one."""

    def describe(self) -> Device:
        name = device_properties(self.index).name
        return Device(device=name, driver=_driver_version(), gpu=True, versions=self._versions)

    def allocate(self, size: int, *, guard_page: bool = False) -> Any:
        if size > self._capacity:
            raise Unsupported(f"a buffer of {size} bytes is larger than the GPU's {self._capacity}")
        if size >= _HUGE_BYTES:  # a pool would keep one of each size, and starve other workers
            self.trim()
        try:
            return self._allocate(size, guard_page)
        except MemoryError:
            # Each of the two allocators may be hoarding what the other needs.
            self.trim()
            if self._guard_pages:
                self._guard_pages.trim()
        return self._allocate(size, guard_page)

    def _allocate(self, size: int, guard_page: bool) -> Any:
        if guard_page and size and self._guard_pages:
            return self.adopt(self._guard_pages.allocate(size))
        return self.new_buffer(size)

    def write(self, regions: Sequence[Region]) -> None:
        stream = api.CUstream(self.current_stream())
        for address, region in self._placed(regions):
            data = np.ascontiguousarray(region.data)
            check(api.cuMemcpyHtoDAsync(address, data.ctypes.data, data.nbytes, stream))
        self.synchronize()

    def read(self, regions: Sequence[Region]) -> None:
        self.synchronize()
        for address, region in self._placed(regions):
            if not region.data.flags.c_contiguous:
                raise ValueError("a region is read into a contiguous array")
            check(api.cuMemcpyDtoH(region.data.ctypes.data, address, region.data.nbytes))

    def synchronize(self) -> None:
        try:
            check(api.cuCtxSynchronize())
        except RuntimeError as error:
            raise DeviceLost(str(error)) from None

    @contextmanager
    def written_late(self, regions: Sequence[Region]) -> Iterator[None]:
        # A copy from the host would make the host wait for the stream, so the data waits on the
        # device instead.
        placed = self._placed(regions)
        *starts, total = accumulate((region.data.nbytes for _, region in placed), initial=0)
        staging = self.allocate(total)
        moves = list(zip(starts, placed, strict=True))
        for address, region in placed:
            check(api.cuMemsetD8(address, 0, region.data.nbytes))
        self.write([Region(staging, start, region.data) for start, (_, region) in moves])
        with self.on_side_stream():
            _hold_up(self.current_stream())
            stream = api.CUstream(self.current_stream())
            for start, (address, region) in moves:
                staged = self.address(staging) + start
                check(api.cuMemcpyDtoDAsync(address, staged, region.data.nbytes, stream))
            try:
                yield
            finally:
                self.synchronize()

    def _placed(self, regions: Sequence[Region]) -> list[tuple[int, Region]]:
        return [
            (self.address(item.buffer) + item.start, item) for item in regions if item.data.size
        ]


def _hold_up(stream: int) -> None:
    """Queue a sleep. cuda.bindings would hold the GIL through it and stop the caller as well."""
    sleep = ctypes.CDLL(None).usleep
    launch = ctypes.CDLL("libcuda.so.1").cuLaunchHostFunc
    status = launch(ctypes.c_void_p(stream), sleep, ctypes.c_void_p(_HOLD_MICROSECONDS))
    check((api.CUresult(status),))


def _driver_version() -> str:
    number = int(check(api.cuDriverGetVersion()))
    supports = f"CUDA {number // 1000}.{number % 1000 // 10}"
    try:
        import pynvml
    except ImportError:
        return supports
    try:
        pynvml.nvmlInit()
        return f"{pynvml.nvmlSystemGetDriverVersion()} ({supports})"
    except pynvml.NVMLError:
        return supports
