"""`torch._scaled_mm`: cuBLASLt or CUTLASS on CUDA, and oneDNN or a product in f32 on a CPU."""

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.tensors import TORCH_DTYPES

# How it declines a call, in its own words.
_REFUSALS = (
    "Invalid scaling configuration",
    "expected scale_a.stride",
    "expected scale_b.stride",
    "divisible by 16",
    "Multiplication of two Float8_e5m2 matrices is not supported",
    "Only multiplication of row-major and column-major matrices is supported",
    "output types are supported for row-wise scaling",
    "only supported on CUDA devices with compute capability",
    "CUBLAS_STATUS_NOT_SUPPORTED",
)


def _precision(a: torch.Tensor) -> kg.Precision:
    return kg.Precision(accumulate="fp8" if a.is_cuda else "f32")


@kernel("matmul_fp8", dtypes=["e4m3", "e5m2"], precision=_precision)
def matmul_fp8(
    a: torch.Tensor,
    b: torch.Tensor,
    a_scale: torch.Tensor,
    b_scale: torch.Tensor,
    *,
    out_dtype: str,
    out_scale: float | None,
) -> torch.Tensor:
    by_rows = a_scale.numel() > 1 or b_scale.numel() > 1
    if a.is_cuda and by_rows and out_dtype in ("e4m3", "e5m2"):
        # cuBLAS answers this with CUBLAS_STATUS_INVALID_VALUE, which could also hide a real fault.
        raise kg.Unsupported("on CUDA, _scaled_mm has an fp8 result only with per-tensor scales")
    scale_result = None if out_scale is None else a_scale.new_full((), out_scale)
    try:
        return torch._scaled_mm(
            a, b, a_scale, b_scale, scale_result=scale_result, out_dtype=TORCH_DTYPES[out_dtype]
        )
    except (RuntimeError, ValueError) as error:
        if refusal := next((words for words in _REFUSALS if words in str(error)), None):
            raise kg.Unsupported(f"_scaled_mm refuses: {refusal}") from error
        raise
