"""The device that kernels run on. Normally it is CuPy's; tests put an emulator in its place."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from kernelgauge.cuda.source import Source
from kernelgauge.cuda.tensors import Tensor
from kernelgauge.errors import Unavailable, Unsupported
from kernelgauge.references.formats import DTYPES

HOW_TO_ENABLE = "pip install 'kernelgauge[cuda13]', or 'kernelgauge[cuda12]' for a CUDA 12 driver"

Extent = tuple[int, int, int]


@dataclass(frozen=True)
class Properties:
    name: str
    capability: int  # 90 for sm_90
    multiprocessors: int
    shared_bytes: int  # the most that one block can have


class Kernel(Protocol):
    """One compiled kernel on a device."""

    @property
    def signature(self) -> str:
        """A mangled name that holds the kernel's `kg::ParametersOf`."""

    def launch(self, grid: Extent, block: Extent, shared: int, parameters: int) -> None:
        """`parameters` is the address of an array of pointers, one to each argument."""

    def launch_early(self, grid: Extent, block: Extent, shared: int, parameters: int) -> None:
        """The same, but it may start before the previous kernel ends. From sm_90."""


class Runtime(Protocol):
    """A device and its array library."""

    @property
    def properties(self) -> Properties: ...

    def tensor(self, array: Any) -> Tensor: ...

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any: ...

    def load(self, source: Source, name: str) -> Kernel: ...


_chosen: ContextVar[Runtime | None] = ContextVar("runtime", default=None)


@contextmanager
def use_runtime(runtime: Runtime) -> Iterator[None]:
    """Send the launches in this block somewhere other than CuPy's current device."""
    token = _chosen.set(runtime)
    try:
        yield
    finally:
        _chosen.reset(token)


def current() -> Runtime:
    if (chosen := _chosen.get()) is not None:
        return chosen
    try:
        from kernelgauge.cuda.cupy_runtime import current_runtime
    except ImportError as error:
        raise Unavailable(f"{error}: {HOW_TO_ENABLE}") from error
    return current_runtime()


def properties() -> Properties:
    """Of the current device."""
    return current().properties


def require(capability: int, feature: str) -> None:
    """Decline the case on a GPU older than `capability`, as in `require(89, "fp8 mma")`."""
    device = properties()
    if device.capability < capability:
        raise Unsupported(
            f"{feature} needs sm_{capability}, and {device.name} is sm_{device.capability}"
        )


def tensor(array: Any) -> Tensor:
    """An array's address, dtype, shape and strides."""
    return array if isinstance(array, Tensor) else current().tensor(array)


def empty(shape: int | Sequence[int], dtype: str = "f32") -> Any:
    """A contiguous, uninitialised array that is valid in the order of the current stream."""
    if dtype not in DTYPES:
        raise ValueError(f"no dtype is named {dtype!r}; use {', '.join(DTYPES)}")
    return current().empty(tuple(shape) if isinstance(shape, Sequence) else (shape,), dtype)
