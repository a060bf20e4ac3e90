"""Kernels on a real GPU: CuPy's arrays, allocator and current stream, and the driver's launches."""

from functools import cache
from typing import Any

import cupy

from kernelgauge.cuda.compiler import Binary, compile_kernel
from kernelgauge.cuda.driver import activate, api, check, device_properties
from kernelgauge.cuda.runtime import Extent, Runtime
from kernelgauge.cuda.source import Source
from kernelgauge.cuda.tensors import Tensor
from kernelgauge.references.formats import DTYPES, dtype_name


class _Kernel:
    def __init__(self, binary: Binary) -> None:
        self.signature = binary.signature
        self._module = check(api.cuModuleLoadData(binary.cubin))
        self._function = check(api.cuModuleGetFunction(self._module, binary.symbol.encode()))
        self._shared_allowed = 0

    def launch(self, grid: Extent, block: Extent, shared: int, parameters: int) -> None:
        self._allow(shared)
        check(api.cuLaunchKernel(self._function, *grid, *block, shared, _stream(), parameters, 0))

    def launch_early(self, grid: Extent, block: Extent, shared: int, parameters: int) -> None:
        self._allow(shared)
        early = api.CUlaunchAttribute()
        early.id = api.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        early.value.programmaticStreamSerializationAllowed = 1
        config = api.CUlaunchConfig()
        config.gridDimX, config.gridDimY, config.gridDimZ = grid
        config.blockDimX, config.blockDimY, config.blockDimZ = block
        config.sharedMemBytes, config.hStream = shared, _stream()
        config.attrs, config.numAttrs = [early], 1
        check(api.cuLaunchKernelEx(config, self._function, parameters, 0))

    def _allow(self, shared: int) -> None:
        # Past 48 KB, static memory included, a kernel has to ask first.
        if shared > self._shared_allowed:
            limit = api.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            check(api.cuFuncSetAttribute(self._function, limit, shared))
            self._shared_allowed = shared


def _stream() -> Any:
    return api.CUstream(cupy.cuda.get_current_stream().ptr)


class _CupyRuntime:
    def __init__(self, index: int) -> None:
        activate(index)
        self.properties = device_properties(index)

    def tensor(self, array: Any) -> Tensor:
        if not isinstance(array, cupy.ndarray):
            raise TypeError(f'expected a CuPy array, not {type(array).__name__}; use arrays="cupy"')
        strides = tuple(step // array.itemsize for step in array.strides)
        return Tensor(array.data.ptr, dtype_name(array.dtype), array.shape, strides, array)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return cupy.ndarray(shape, DTYPES[dtype])

    def load(self, source: Source, name: str) -> _Kernel:
        return _Kernel(compile_kernel(source, name, self.properties.capability))


_runtime_of = cache(_CupyRuntime)


def current_runtime() -> Runtime:
    return _runtime_of(cupy.cuda.runtime.getDevice())
