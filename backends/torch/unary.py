"""PyTorch's functions of one element."""

from functools import partial

import torch

from kernelgauge.backends.torch import kernel

_FUNCTIONS = {
    "abs": torch.abs,
    "neg": torch.neg,
    "sgn": torch.sgn,
    "step": partial(torch.gt, other=0),
    "relu": partial(torch.clamp_min, min=0),  # what torch.relu calls, and it takes `out`
    "elu": torch.ops.aten.elu.out,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "silu": torch.ops.aten.silu.out,
    "hardswish": torch.ops.aten.hardswish.out,
    "hardsigmoid": torch.ops.aten.hardsigmoid.out,
    "exp": torch.exp,
    "log": torch.log,
    "sqrt": torch.sqrt,
    "sqr": torch.square,
    "sin": torch.sin,
    "cos": torch.cos,
}


@kernel("unary")
def unary(x: torch.Tensor, *, function: str, out: torch.Tensor) -> None:
    _FUNCTIONS[function](x, out=out)
