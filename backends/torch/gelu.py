"""PyTorch's GELU."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("gelu")
def gelu(x: torch.Tensor, *, approximate: bool, out: torch.Tensor) -> None:
    torch.ops.aten.gelu.out(x, approximate="tanh" if approximate else "none", out=out)
