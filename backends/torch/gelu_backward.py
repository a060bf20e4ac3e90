"""The kernel that autograd calls for GELU."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("gelu_backward")
def gelu_backward(
    dy: torch.Tensor, x: torch.Tensor, *, approximate: bool, out: torch.Tensor
) -> None:
    form = "tanh" if approximate else "none"
    torch.ops.aten.gelu_backward.grad_input(dy, x, approximate=form, grad_input=out)
