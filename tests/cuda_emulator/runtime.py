"""The emulator as a `kernelgauge.cuda.Runtime`, whose arrays are NumPy's."""

import ctypes
from itertools import count, takewhile

import numpy as np

import kernelgauge as kg
from kernelgauge import cuda
from tests.cuda_emulator.build import load_kernel

# The most shared memory for one block, by capability.
SHARED_BYTES = {75: 64 << 10, 80: 163 << 10, 89: 99 << 10, 90: 227 << 10}
POISON = 0xFF  # NaN in every floating format
BAND = 256


class KernelFault(Exception):
    """What would be a fault, a hang or a refused launch on a GPU."""


class HostRuntime:
    """A GPU's properties over arrays in the host's memory."""

    def __init__(self, capability=90, multiprocessors=132):
        name = f"emulated sm_{capability}"
        self.properties = cuda.Properties(
            name, capability, multiprocessors, SHARED_BYTES[capability]
        )

    def tensor(self, array):
        if not isinstance(array, np.ndarray):
            raise TypeError(f"expected an array, not {type(array).__name__}")
        strides = tuple(step // array.itemsize for step in array.strides)
        return cuda.Tensor(
            array.ctypes.data, kg.dtype_name(array.dtype), array.shape, strides, array
        )

    def empty(self, shape, dtype):
        size = int(np.prod(shape)) * kg.DTYPES[dtype].itemsize
        padded = np.full(size + 3 * BAND, POISON, np.uint8)
        start = BAND + -padded.ctypes.data % BAND
        return padded[start : start + size].view(kg.DTYPES[dtype]).reshape(shape)


class Emulator(HostRuntime):
    def load(self, source, name):
        library = load_kernel(source, name, self.properties.capability)
        return _Kernel(name, library, self.properties.shared_bytes)


class _Kernel:
    def __init__(self, name, library, shared_limit):
        self._name, self._shared_limit, self._reverse = name, shared_limit, False
        self._run = library.run_kernel
        self._run.restype = ctypes.c_char_p
        library.parameter_codes.restype = ctypes.POINTER(ctypes.c_uint)
        codes = library.parameter_codes()
        self.signature = "".join(
            f"Lj{code}E" for code in takewhile(bool, (codes[i] for i in count()))
        )

    def launch(self, grid, block, shared, parameters):
        sizes = (ctypes.c_int * 9)(*grid, *block, shared, self._shared_limit, self._reverse)
        self._reverse = not self._reverse
        if error := self._run(sizes, ctypes.c_void_p(parameters)):
            raise KernelFault(f"{self._name}: {error.decode()}")

    launch_early = launch
