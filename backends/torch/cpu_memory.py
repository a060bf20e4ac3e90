"""PyTorch's tensors over the host's guarded buffers."""

from dataclasses import replace
from typing import Any

import torch
from numpy.typing import NDArray

import kernelgauge as kg
from kernelgauge.backends.numpy.memory import HostMemory
from kernelgauge.backends.torch.tensors import to_numpy, view_bytes


class TorchCpuMemory(HostMemory):
    def describe(self) -> kg.Device:
        return replace(super().describe(), versions={"torch": str(torch.__version__)})

    def view(self, buffer: Any, view: kg.View) -> Any:
        return view_bytes(torch.from_numpy(buffer), view)

    def to_host(self, array: Any) -> NDArray[Any]:
        return to_numpy(array)
