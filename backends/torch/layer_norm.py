"""`torch.layer_norm`."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("layer_norm")
def layer_norm(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, *, eps: float
) -> torch.Tensor:
    return torch.layer_norm(x, weight.shape, weight, bias, eps)
