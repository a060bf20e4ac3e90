"""PyTorch's arithmetic. It has no fused gated unit, so those are two kernels, as in a model."""

from functools import partial

import torch
from torch.nn import functional

import kernelgauge as kg
from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.tensors import format_of

_ARITHMETIC = {"add": torch.add, "sub": torch.sub, "mul": torch.mul, "div": torch.div}
_ACTIVATIONS = {
    "swiglu": functional.silu,
    "geglu": functional.gelu,
    "geglu_tanh": partial(functional.gelu, approximate="tanh"),
}


def _precision(a: torch.Tensor, function: str) -> kg.Precision:
    return kg.Precision(intermediate=format_of(a) if function in _ACTIVATIONS else "f32")


@kernel("binary", precision=_precision)
def binary(a: torch.Tensor, b: torch.Tensor, *, function: str, out: torch.Tensor) -> None:
    if function in _ACTIVATIONS:
        torch.mul(_ACTIVATIONS[function](a), b, out=out)
    else:
        _ARITHMETIC[function](a, b, out=out)
