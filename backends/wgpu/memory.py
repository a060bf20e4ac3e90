"""Device memory for kernels that take `kernelgauge.wgsl.Array`."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

import kernelgauge as kg
from kernelgauge import wgsl


class WgpuMemory(kg.Memory):
    def __init__(self) -> None:
        self._context = wgsl.context()

    def describe(self) -> kg.Device:
        return self._context.description

    def allocate(self, size: int, *, guard_page: bool = False) -> Any:
        return wgsl.allocate(size)

    def write(self, regions: Sequence[kg.Region]) -> None:
        wgsl.write_buffers(regions)

    def read(self, regions: Sequence[kg.Region]) -> None:
        wgsl.read_buffers(regions)

    def view(self, buffer: Any, view: kg.View) -> wgsl.Array:
        return wgsl.Array(buffer, view.dtype, view.shape, view.strides, view.offset)

    def to_host(self, array: Any) -> NDArray[Any]:
        if not isinstance(array, wgsl.Array):
            raise TypeError(f"expected a kernelgauge.wgsl.Array, not {type(array).__name__}")
        return wgsl.to_numpy(array)

    def synchronize(self) -> None:
        wgsl.synchronize()


def open_memory(device: str) -> kg.Memory:
    """`device` is not consulted: a process has one adapter, which `wgsl.context` chooses."""
    return WgpuMemory()
