"""PyTorch's CUDA tensors as the harness's buffers and views."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from numpy.typing import NDArray

import kernelgauge as kg
from kernelgauge.backends.torch.tensors import to_numpy, view_bytes
from kernelgauge.cuda.guard_pages import GuardedBytes
from kernelgauge.cuda.memory import CudaMemory


class TorchGpuMemory(CudaMemory):
    def __init__(self, device: str) -> None:
        versions = {"torch": str(torch.__version__), "cuda": str(torch.version.cuda)}
        super().__init__(device, versions)
        if not torch.cuda.is_available():
            raise kg.Unavailable(f"PyTorch needs a driver for CUDA {torch.version.cuda}")
        torch.cuda.set_device(self.index)
        self._device = torch.device("cuda", self.index)
        self._side_stream = torch.cuda.Stream()  # all of PyTorch's streams are non-blocking

    def new_buffer(self, size: int) -> Any:
        try:
            return torch.empty(size, dtype=torch.uint8, device=self._device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None

    def adopt(self, memory: GuardedBytes) -> Any:
        return torch.as_tensor(memory, device=self._device)

    def trim(self) -> None:
        torch.cuda.empty_cache()

    def address(self, buffer: Any) -> int:
        return int(buffer.data_ptr())

    def current_stream(self) -> int:
        return int(torch.cuda.current_stream().cuda_stream)

    def on_side_stream(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = torch.cuda.stream(self._side_stream)
        return context

    def view(self, buffer: Any, view: kg.View) -> Any:
        return view_bytes(buffer, view)

    def to_host(self, array: Any) -> NDArray[Any]:
        return to_numpy(array)
