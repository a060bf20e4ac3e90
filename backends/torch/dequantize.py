"""Decoding blocks with tensor operations."""

import torch

from kernelgauge.backends.torch import blocks, kernel
from kernelgauge.backends.torch.tensors import TORCH_DTYPES


@kernel("dequantize", dtypes=list(blocks.FORMATS))
def dequantize(
    data: torch.Tensor, *, format: str, global_scale: float | None, out_dtype: str
) -> torch.Tensor:
    values = blocks.decode(data, format)
    return (values if global_scale is None else values / global_scale).to(TORCH_DTYPES[out_dtype])
