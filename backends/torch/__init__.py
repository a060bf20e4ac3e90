"""PyTorch's own kernels, with as little as possible between them and the case."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import kernelgauge as kg

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_PINNED_PACKAGE = f"{__name__}.pinned"


def _with_cudnn(device: kg.Device) -> kg.Device:
    import torch

    if not torch.backends.cudnn.is_available():
        raise kg.Unavailable("this build of PyTorch has no cuDNN")
    return replace(
        device, versions={**device.versions, "cudnn": str(torch.backends.cudnn.version())}
    )


cpu = kg.Backend("torch-cpu", arrays="torch", device="cpu", package=__name__)
cuda = kg.Backend("torch-cuda", arrays="torch", device="cuda", package=__name__)
# Each of these is one attention kernel, and has no other op.
flash = kg.Backend("torch-flash", arrays="torch", device="cuda", package=_PINNED_PACKAGE)
efficient = kg.Backend("torch-efficient", arrays="torch", device="cuda", package=_PINNED_PACKAGE)
cudnn = kg.Backend(
    "torch-cudnn", arrays="torch", device="cuda", package=_PINNED_PACKAGE, start=_with_cudnn
)


def kernel(
    op: str, *, dtypes: Iterable[str] = ("f32", "f16", "bf16"), **declared: Any
) -> Callable[[FunctionT], FunctionT]:
    """Register one function for both `torch-cpu` and `torch-cuda`."""

    def register(function: FunctionT) -> FunctionT:
        for backend in (cpu, cuda):
            backend.kernel(op, dtypes=dtypes, **declared)(function)
        return function

    return register
