"""The two steps of `torch.nn.utils.get_total_norm`, which itself has no f32 result for 16 bits."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("grad_norm")
def grad_norm(grads: list[torch.Tensor]) -> torch.Tensor:
    norms = torch._foreach_norm(grads, 2, dtype=torch.float32)
    norm: torch.Tensor = torch.linalg.vector_norm(torch.stack(norms))
    return norm
