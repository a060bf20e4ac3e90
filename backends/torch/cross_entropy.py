"""The two kernels of `torch.nn.functional.cross_entropy`, asked for an f32 loss."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("cross_entropy")
def cross_entropy(logits: torch.Tensor, labels: torch.Tensor, *, ignore_index: int) -> torch.Tensor:
    logarithms = torch.log_softmax(logits, -1, dtype=torch.float32)
    return torch.nn.functional.nll_loss(
        logarithms, labels.long(), ignore_index=ignore_index, reduction="none"
    )
