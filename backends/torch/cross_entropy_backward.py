"""Autograd through cross-entropy. Its time includes the forward pass, which it needs."""

import torch

from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.cross_entropy import cross_entropy


@kernel("cross_entropy_backward")
def cross_entropy_backward(
    dloss: torch.Tensor, logits: torch.Tensor, labels: torch.Tensor, *, ignore_index: int
) -> torch.Tensor:
    logits = logits.detach().requires_grad_()
    losses = cross_entropy(logits, labels, ignore_index=ignore_index)
    return torch.autograd.grad(losses, logits, dloss)[0]
