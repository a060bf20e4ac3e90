"""The `cuda-emulated` backend: the `cupy` backend's kernels on the CPU.

    kernelgauge run --plugin tests/cuda_emulator/plugin.py --backend cuda-emulated --op softmax

`KERNELGAUGE_EMULATE=75` (or 80, 89) presents an older GPU than sm_90.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend as cupy

sys.path.append(str(Path(__file__).parents[2]))

from tests.cuda_emulator import build
from tests.cuda_emulator.runtime import Emulator


class Redirected(kg.Backend):
    """The `cupy` backend, on NumPy arrays and another runtime."""

    def __init__(self, name, runtime, start=None):
        super().__init__(name, arrays="numpy", start=start)
        self.runtime = runtime

    @property
    def ops(self):
        return cupy.ops

    def kernels(self, op):
        return [self._redirect(kernel) for kernel in cupy.kernels(op)]

    def _redirect(self, kernel):
        inside = cuda.use_runtime(self.runtime)
        declared = kernel.declaration
        return replace(
            kernel,
            function=inside(kernel.function),
            declaration=inside(declared) if callable(declared) else declared,
        )


def _start(host):
    if not build.is_available():
        raise kg.Unavailable(build.HOW_TO_ENABLE)
    return replace(host, device=f"{backend.runtime.properties.name} on {host.device}")


backend = Redirected("cuda-emulated", Emulator(int(os.getenv("KERNELGAUGE_EMULATE", "90"))), _start)
