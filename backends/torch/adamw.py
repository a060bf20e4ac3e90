"""The fused kernel of `torch.optim.AdamW`."""

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import kernel


@kernel("adamw")
def adamw(
    param: torch.Tensor,
    grad: torch.Tensor,
    m: torch.Tensor,
    v: torch.Tensor,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> None:
    steps = torch.full((), step, dtype=torch.float32, device=param.device)
    try:
        torch._fused_adamw_(
            [param],
            [grad],
            [m],
            [v],
            [],
            [steps],
            lr=lr,
            beta1=beta1,
            beta2=beta2,
            weight_decay=weight_decay,
            eps=eps,
            amsgrad=False,
            maximize=False,
        )
    except RuntimeError as error:
        if "must have same dtype, device, and layout" not in str(error):
            raise
        raise kg.Unsupported("fused AdamW needs four dense arrays with the same strides") from error
