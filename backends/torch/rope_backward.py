"""The forward rotation, with the sines negated."""

import torch

from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.rope import rope


@kernel("rope_backward")
def rope_backward(
    dy: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, *, interleaved: bool, out: torch.Tensor
) -> None:
    rope(dy, cos, -sin, interleaved=interleaved, out=out)
