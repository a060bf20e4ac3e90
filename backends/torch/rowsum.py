"""`torch.sum` into f32."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("rowsum", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"])
def rowsum(x: torch.Tensor) -> torch.Tensor:
    return x.sum(-1, dtype=torch.float32)
