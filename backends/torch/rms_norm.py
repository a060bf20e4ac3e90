"""`torch.rms_norm`."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("rms_norm")
def rms_norm(x: torch.Tensor, weight: torch.Tensor, *, eps: float) -> torch.Tensor:
    return torch.rms_norm(x, weight.shape, weight, eps)
