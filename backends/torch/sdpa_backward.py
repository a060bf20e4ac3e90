"""The gradients of `scaled_dot_product_attention`, by autograd."""

from dataclasses import replace

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import sdpa


def precision(q: torch.Tensor) -> kg.Precision:
    """The CUDA kernels add up dq with atomics."""
    return replace(sdpa.precision(q), deterministic=not q.is_cuda)


def gradients(
    dy: torch.Tensor,
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    q, k, v = (operand.detach().requires_grad_() for operand in (q, k, v))
    with torch.enable_grad():
        y = sdpa.sdpa(q, k, v, scale=scale, causal=causal, window=window, mask=mask)
    return tuple(torch.autograd.grad(y, (q, k, v), dy))
