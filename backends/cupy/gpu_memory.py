"""CuPy's arrays as the harness's buffers and views."""

from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

import kernelgauge as kg
from kernelgauge.cuda import compiler
from kernelgauge.cuda.guard_pages import GuardedBytes
from kernelgauge.cuda.memory import CudaMemory


class CupyMemory(CudaMemory):
    def __init__(self, device: str) -> None:
        super().__init__(device, {"cupy": cupy.__version__, "nvrtc": compiler.version()})
        cupy.cuda.Device(self.index).use()
        self._side_stream: AbstractContextManager[object] = cupy.cuda.Stream(non_blocking=True)

    def new_buffer(self, size: int) -> Any:
        return cupy.ndarray((size,), np.uint8)

    def adopt(self, memory: GuardedBytes) -> Any:
        unowned = cupy.cuda.UnownedMemory(memory.address, memory.size, memory, self.index)
        return cupy.ndarray((memory.size,), np.uint8, cupy.cuda.MemoryPointer(unowned, 0))

    def trim(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()

    def address(self, buffer: Any) -> int:
        return int(buffer.data.ptr)

    def current_stream(self) -> int:
        return int(cupy.cuda.get_current_stream().ptr)

    def on_side_stream(self) -> AbstractContextManager[object]:
        return self._side_stream

    def view(self, buffer: Any, view: kg.View) -> Any:
        dtype = kg.DTYPES[view.dtype]
        strides = tuple(step * dtype.itemsize for step in view.strides)
        start = buffer.data + view.offset * dtype.itemsize if buffer.size else buffer.data
        return cupy.ndarray(view.shape, dtype, start, strides=strides)

    def to_host(self, array: Any) -> NDArray[Any]:
        if not isinstance(array, cupy.ndarray):
            raise TypeError(f"expected a CuPy array, not {type(array).__name__}")
        # Gathering a strided array runs one of CuPy's kernels, and those do not know fp8.
        bits = array.view(f"u{array.itemsize}") if array.itemsize <= 2 else array
        host: NDArray[Any] = bits.get().view(array.dtype)
        return host
