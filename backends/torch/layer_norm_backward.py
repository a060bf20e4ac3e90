"""PyTorch's LayerNorm gradients. Their time includes the forward pass, for its statistics."""

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.tensors import format_of


def _precision(x: torch.Tensor) -> kg.Precision:
    """The CPU saves each row's mean and deviation in x's dtype, and sums over rows in it too."""
    dtype = "f32" if x.is_cuda else format_of(x)
    return kg.Precision(intermediate=dtype, accumulate=dtype)


@kernel("layer_norm_backward", precision=_precision)
def layer_norm_backward(
    dy: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, *, eps: float
) -> tuple[torch.Tensor, ...]:
    # No gradient depends on the bias's values, so the weight can stand in for it.
    x, weight, bias = (tensor.detach().requires_grad_() for tensor in (x, weight, weight))
    y = torch.layer_norm(x, weight.shape, weight, bias, eps)
    return tuple(torch.autograd.grad(y, (x, weight, bias), dy))
