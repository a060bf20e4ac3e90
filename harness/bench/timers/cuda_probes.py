"""Launches probes.cu through the driver, and cuBLAS through PyTorch for the matrix units."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from kernelgauge.bench.timers.timer import BANDWIDTH, Probe
from kernelgauge.cuda.arguments import Arguments
from kernelgauge.cuda.compiler import compile_kernel
from kernelgauge.cuda.driver import api, check, device_properties
from kernelgauge.cuda.memory import CudaMemory
from kernelgauge.cuda.source import Source
from kernelgauge.cuda.tensors import Tensor, ceil_div

SOURCE = Source(Path(__file__).with_name("probes.cu"))
KERNELS = ("hold_up", "stream", "multiply_add")

_THREADS = 256
_TILE_BYTES = _THREADS * 4 * 16  # kLoadsInFlight loads of 16 bytes a thread
_STREAMED_BYTES = 1 << 29
_CHAINS, _STEPS = 8, 4096
_BLOCKS_PER_MULTIPROCESSOR = 32
_MATRIX_SIDE = 8192
_FP8_UNITS = {"e4m3", "e5m2"}
_FP8_CAPABILITY = (8, 9)


class CudaProbes:
    def __init__(self, memory: CudaMemory) -> None:
        self._memory = memory
        self._properties = device_properties(memory.index)
        self._kernels = {name: self._load(name) for name in KERNELS}

    def hold_up(self, seconds: float) -> None:
        self._launch("hold_up", 1, 1, round(seconds * 1e9))

    def filled(self, size: int) -> Any:
        """A buffer of at least `size` bytes that `stream` can read whole."""
        size = ceil_div(size, _TILE_BYTES) * _TILE_BYTES
        buffer = self._memory.allocate(size)
        stream = api.CUstream(self._memory.current_stream())
        check(api.cuMemsetD8Async(self._memory.address(buffer), 0x5A, size, stream))
        return buffer

    def stream(self, source: Any, destination: Any = None) -> None:
        """Read a buffer, and copy it if there is a destination."""
        copies = destination is not None
        pointers = self._pointer(source), self._pointer(destination if copies else source)
        self._launch("stream", len(source) // _TILE_BYTES, _THREADS, *pointers, copies)

    def probes(self) -> Iterator[Probe]:
        first, second = self.filled(_STREAMED_BYTES), self.filled(_STREAMED_BYTES)

        def read_both() -> None:
            self.stream(first)
            self.stream(second)

        yield Probe([BANDWIDTH], 2 * _STREAMED_BYTES, read_both)
        yield Probe([BANDWIDTH], 2 * _STREAMED_BYTES, partial(self.stream, first, second))
        blocks = self._properties.multiprocessors * _BLOCKS_PER_MULTIPROCESSOR
        arguments = (self._pointer(first), 0.5, _STEPS)
        yield Probe(
            ["f32"],
            2 * blocks * _THREADS * _CHAINS * _STEPS,
            partial(self._launch, "multiply_add", blocks, _THREADS, *arguments),
        )

    def _pointer(self, buffer: Any) -> Tensor:
        return Tensor(self._memory.address(buffer), "f32", (), ())

    def _load(self, name: str) -> tuple[Any, Arguments]:
        binary = compile_kernel(SOURCE, name, self._properties.capability)
        module = check(api.cuModuleLoadData(binary.cubin))
        function = check(api.cuModuleGetFunction(module, binary.symbol.encode()))
        return function, Arguments(name, binary.signature)

    def _launch(self, name: str, blocks: int, threads: int, *values: Any) -> None:
        function, arguments = self._kernels[name]
        stream, parameters = api.CUstream(self._memory.current_stream()), arguments.fill(values)
        check(api.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, 0))


def matrix_probes(index: int, units: Collection[str]) -> Iterator[Probe]:
    """Large products of random matrices, since zeros run faster. None without PyTorch."""
    if not (narrow := set(units) - {"f32"}):
        return
    try:
        import torch
    except ImportError:
        return
    if not torch.cuda.is_available():
        return
    device, flops = torch.device("cuda", index), 2 * _MATRIX_SIDE**3
    a, b = torch.randn(2, _MATRIX_SIDE, _MATRIX_SIDE, device=device, dtype=torch.float16)
    yield Probe(narrow, flops, partial(torch.mm, a, b.t()))
    if "bf16" in narrow and torch.cuda.is_bf16_supported(including_emulation=False):
        yield Probe(["bf16"], flops, partial(torch.mm, a.bfloat16(), b.bfloat16().t()))
    if narrow & _FP8_UNITS and torch.cuda.get_device_capability(index) >= _FP8_CAPABILITY:
        a, b, one = (
            a.to(torch.float8_e4m3fn),
            b.to(torch.float8_e4m3fn),
            torch.ones((), device=device),
        )
        options = {"out_dtype": torch.bfloat16, "use_fast_accum": True}
        yield Probe(_FP8_UNITS, flops, partial(torch._scaled_mm, a, b.t(), one, one, **options))
