"""Autograd through `torch.rms_norm`. Its time includes the forward pass, which it needs."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("rms_norm_backward")
def rms_norm_backward(
    dy: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, *, eps: float
) -> tuple[torch.Tensor, ...]:
    x, weight = x.detach().requires_grad_(), weight.detach().requires_grad_()
    return tuple(torch.autograd.grad(torch.rms_norm(x, weight.shape, weight, eps), (x, weight), dy))
