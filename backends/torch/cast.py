"""`Tensor.copy_`, which converts to the dtype of its target."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("cast", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8"])
def cast(x: torch.Tensor, *, out_dtype: str, out: torch.Tensor) -> None:
    out.copy_(x)
