"""The kernel that autograd calls for softmax, and then the scale."""

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.tensors import format_of


def _precision(dy: torch.Tensor) -> kg.Precision:
    """The gradient is rounded before it is scaled, and on CUDA so is each `dy * y`."""
    return kg.Precision(intermediate=format_of(dy))


@kernel("softmax_backward", precision=_precision)
def softmax_backward(dy: torch.Tensor, y: torch.Tensor, *, scale: float) -> torch.Tensor:
    return torch._softmax_backward_data(dy, y, -1, y.dtype) * scale
