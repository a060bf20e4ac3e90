"""What the harness needs from an array library: raw bytes on a device, and views of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelgauge.references.formats import DTYPES, Array
from kernelgauge.reports.results import Device


@dataclass(frozen=True)
class View:
    """How an array lies in a buffer. Offset and strides count elements."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @property
    def span(self) -> int:
        """How many elements lie from the first to the last, gaps included."""
        if 0 in self.shape:
            return 0
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    def over(self, host_bytes: Array, dtype: np.dtype[Any] | None = None) -> Array:
        """This view of a u8 NumPy array, optionally as another dtype of the same size."""
        dtype = dtype or DTYPES[self.dtype]
        strides = tuple(step * dtype.itemsize for step in self.strides)
        return np.ndarray(self.shape, dtype, host_bytes, self.offset * dtype.itemsize, strides)


@dataclass(frozen=True)
class Region:
    """A run of bytes in a buffer, and the u8 host array that it is copied from or to."""

    buffer: Any
    start: int
    data: Array


class Memory(ABC):
    """One array library on one device.

    `kernelgauge.backends.<arrays>.memory.open_memory(device)` makes it, in a worker process, and
    raises `Unavailable` where it cannot.
    """

    # Whether `allocate` can end a buffer at an unmapped page.
    has_guard_pages = False
    # Whether pages take up memory only once they are touched.
    is_sparse = False

    @abstractmethod
    def describe(self) -> Device: ...

    @abstractmethod
    def allocate(self, size: int, *, guard_page: bool = False) -> Any:
        """A buffer of `size` bytes, a multiple of 16, that lives as long as it or a view does.

        It starts on a multiple of 256 bytes or, with `guard_page`, ends at an unmapped page.
        Raises `Unsupported` past a fixed limit of the device, and `MemoryError` when it is full.
        """

    @abstractmethod
    def write(self, regions: Sequence[Region]) -> None:
        """Copy to the device. Starts and lengths are multiples of 16."""

    @abstractmethod
    def read(self, regions: Sequence[Region]) -> None:
        """Copy from the device into each region's `data`."""

    @abstractmethod
    def view(self, buffer: Any, view: View) -> Any:
        """The library's own array over part of a buffer, sharing its memory."""

    @abstractmethod
    def to_host(self, array: Any) -> Array:
        """A NumPy array of what a kernel returned. `TypeError` if it is not this library's."""

    def synchronize(self) -> None:  # noqa: B027 (a CPU has nothing to wait for)
        """Wait for all queued work. Raises `DeviceLost` if the device is ruined."""

    @contextmanager
    def written_late(self, regions: Sequence[Region]) -> Iterator[None]:
        """Like `write`, but where there are streams, on a side stream that is held up first.

        Work queued inside the block on the current stream sees the data. Work on any other does
        not, which is how a kernel that ignores the current stream shows.
        """
        self.write(regions)
        yield
