"""Host memory, seen as NumPy arrays."""

import ctypes
import mmap
import platform
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import kernelgauge as kg

_ALIGNMENT = 256
# Wider than a page, so that a read which skips a whole row of a wide matrix still lands in it.
_UNMAPPED = 1 << 20
# From here on a buffer is mapped without reserving it: its strides may leave most of it untouched.
_SPARSE_FROM = 1 << 30
_MAP_NORESERVE = 0x4000 if platform.system() == "Linux" else 0
_PROT_NONE = 0


class HostMemory(kg.Memory):
    """Its buffers are u8 NumPy arrays."""

    has_guard_pages = True
    is_sparse = True

    def describe(self) -> kg.Device:
        return kg.Device(device=_processor(), versions={"numpy": np.__version__})

    def allocate(self, size: int, *, guard_page: bool = False) -> Any:
        if guard_page or size >= _SPARSE_FROM:
            return _mapped(size, guard_page)
        block = np.empty(size + _ALIGNMENT, np.uint8)
        start = -block.ctypes.data % _ALIGNMENT
        return block[start : start + size]

    def write(self, regions: Sequence[kg.Region]) -> None:
        for region in regions:
            region.buffer[region.start : region.start + region.data.size] = region.data

    def read(self, regions: Sequence[kg.Region]) -> None:
        for region in regions:
            region.data[:] = region.buffer[region.start : region.start + region.data.size]

    def view(self, buffer: Any, view: kg.View) -> Any:
        return view.over(buffer)

    def to_host(self, array: Any) -> kg.Array:
        if not isinstance(array, np.ndarray | np.generic):
            raise TypeError(f"expected a NumPy array, got {type(array).__name__}")
        return np.array(array)


def _mapped(size: int, guard_page: bool) -> kg.Array:
    usable = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    try:
        block = np.frombuffer(mmap.mmap(-1, usable + _UNMAPPED, flags=flags), np.uint8)
    except OSError as error:
        raise MemoryError(f"cannot map {size} bytes: {error}") from error
    if not guard_page:
        return block[:size]
    end = ctypes.c_void_p(block.ctypes.data + usable)
    if _libc().mprotect(end, ctypes.c_size_t(_UNMAPPED), _PROT_NONE) != 0:
        raise MemoryError(f"cannot protect a guard page: errno {ctypes.get_errno()}")
    return block[usable - size : usable]


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def open_memory(device: str) -> kg.Memory:
    if device != "cpu":
        raise kg.Unavailable(f'NumPy arrays live on device="cpu", not on {device!r}')
    return HostMemory()
