"""`torch.matmul`: cuBLAS on CUDA, and MKL, oneDNN or PyTorch's own loops on a CPU."""

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import kernel

# By default cuBLAS may add up the parts of a split sum in 16 bits, which is not f32 accumulation.
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False


@kernel("matmul")
def matmul(
    a: torch.Tensor, b: torch.Tensor, *, grouped: bool, out_dtype: str | None
) -> torch.Tensor:
    if out_dtype is not None:
        if not (a.is_cuda and out_dtype == "f32" and a.ndim == b.ndim == 2):
            raise kg.Unsupported("PyTorch has an output dtype only for 2-D mm on CUDA, to f32")
        return torch.mm(a, b, out_dtype=torch.float32)
    if grouped:
        groups = b.unflatten(-3, (a.shape[-3], -1))
        return torch.matmul(a.unsqueeze(-3), groups).flatten(-4, -3)
    return torch.matmul(a, b)
