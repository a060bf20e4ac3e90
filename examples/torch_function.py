"""A PyTorch function as a kernel.

kernelgauge run --plugin examples/torch_function.py --backend example-torch
"""

import torch

import kernelgauge as kg

backend = kg.Backend("example-torch", arrays="torch", device="cpu")


# It does not name the option `alibi`, so cases with ALiBi are reported as unsupported.
@backend.kernel("softmax", dtypes=["f32", "f16", "bf16"])
def softmax(x: torch.Tensor, *, scale: float, mask: torch.Tensor | None) -> torch.Tensor:
    logits = x.float() * scale
    if mask is not None:
        logits = logits + mask
    # PyTorch gives NaN for a row of only -inf, and the op is defined to give zero.
    empty = logits.isneginf().all(-1, keepdim=True)
    return logits.softmax(-1).masked_fill(empty, 0.0).to(x.dtype)
