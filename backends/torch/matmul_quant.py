"""Decodes the weights with tensor operations, and multiplies in f32."""

import torch

from kernelgauge.backends.torch import blocks, kernel
from kernelgauge.backends.torch.matmul import matmul
from kernelgauge.backends.torch.tensors import TORCH_DTYPES


@kernel("matmul_quant", dtypes=["f32", "f16", "bf16", *blocks.FORMATS])
def matmul_quant(
    a: torch.Tensor, b: torch.Tensor, *, format: str, grouped: bool, out_dtype: str | None
) -> torch.Tensor:
    result = matmul(blocks.decode(a, format), b.float(), grouped=grouped, out_dtype=None)
    return result.to(TORCH_DTYPES[out_dtype] if out_dtype else b.dtype)
