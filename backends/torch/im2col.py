"""`torch.nn.functional.unfold`."""

import torch

from kernelgauge.backends.torch import kernel as register
from kernelgauge.backends.torch.tensors import TORCH_DTYPES


@register("im2col")
def im2col(
    x: torch.Tensor,
    *,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    out_dtype: str | None,
) -> torch.Tensor:
    if x.ndim == 3:  # it takes only images, so a sequence is one of height 1
        x = x.unsqueeze(2)
        kernel, stride, padding, dilation = (
            (1, *kernel),
            (1, *stride),
            (0, *padding),
            (1, *dilation),
        )
    columns = torch.nn.functional.unfold(x, kernel, dilation, padding, stride)
    return columns.to(TORCH_DTYPES[out_dtype]) if out_dtype else columns
