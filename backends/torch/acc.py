"""A copy, and `add_` on a slice of it."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("acc")
def acc(
    x: torch.Tensor,
    y: torch.Tensor,
    *,
    start: tuple[int, ...],
    step: tuple[int, ...],
    out: torch.Tensor,
) -> None:
    axes = zip(start, step, y.shape, strict=True)
    out.copy_(x)[tuple(slice(first, first + n * gap, gap) for first, gap, n in axes)].add_(y)
