"""The steps of `torch.nn.utils.clip_grad_norm_`, with the norm in f32."""

import torch

from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.grad_norm import grad_norm


@kernel("clip_grad_norm")
def clip_grad_norm(grads: list[torch.Tensor], *, max_norm: float) -> torch.Tensor:
    norm = grad_norm(grads)
    factor = torch.clamp(max_norm / (norm + 1e-6), max=1.0)
    if grads[0].dtype == factor.dtype:
        torch._foreach_mul_(grads, factor)
    else:
        # A factor with no axes would be rounded to the gradients' dtype. One with an axis is not.
        torch._foreach_mul_(grads, [factor[None]] * len(grads))
    return norm
