"""`torch.nn.functional.pad`."""

import torch

from kernelgauge.backends.torch import kernel


def sides(x: torch.Tensor, left: int, right: int) -> tuple[int, ...]:
    """PyTorch pads four axes only with its 2-D kernel, so that gets no padding above or below."""
    return (left, right, 0, 0) if x.ndim == 4 else (left, right)


@kernel("pad_reflect_1d")
def pad_reflect_1d(x: torch.Tensor, *, left: int, right: int) -> torch.Tensor:
    return torch.nn.functional.pad(x, sides(x, left, right), mode="reflect")
