"""Merging attention states. PyTorch has no kernel for it, so it is composed."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("merge_states")
def merge_states(
    outputs: torch.Tensor, log_sums: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    terms = log_sums.softmax(0)[..., None] * outputs
    merged = terms.masked_fill(log_sums.isneginf()[..., None], 0).sum(0)
    return merged.to(outputs.dtype), log_sums.logsumexp(0)
