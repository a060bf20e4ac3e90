"""Batched products with no visit to the host, so that a call can be part of a CUDA graph."""

import torch

from kernelgauge.backends.torch import blocks, kernel
from kernelgauge.backends.torch.matmul import matmul
from kernelgauge.backends.torch.tensors import TORCH_DTYPES


@kernel("matmul_moe", dtypes=["f32", "f16", "bf16", *blocks.FORMATS])
def matmul_moe(
    a: torch.Tensor,
    b: torch.Tensor,
    ids: torch.Tensor,
    *,
    format: str | None,
    out_dtype: str | None,
) -> torch.Tensor:
    dtype = TORCH_DTYPES[out_dtype] if out_dtype else b.dtype

    def multiply(experts: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        weights = experts if format is None else blocks.decode(experts, format)
        if not weights.dtype == vectors.dtype == dtype:
            weights, vectors = weights.float(), vectors.float()
        return matmul(vectors, weights.mT, grouped=False, out_dtype=None).to(dtype)

    vectors = b.expand(*ids.shape, -1)
    if ids.numel() <= len(a):
        return multiply(a[ids], vectors[:, :, None])[:, :, 0]
    # No token names an expert twice, so each expert has one place for each token.
    tokens = torch.arange(len(ids), device=ids.device)[:, None]
    places = b.new_zeros(len(a), len(ids), b.shape[2])
    places[ids, tokens] = vectors
    return multiply(a, places)[ids, tokens]
