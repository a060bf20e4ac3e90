"""The precision of an op that PyTorch computes in several steps, storing the result of each."""

import torch

from kernelgauge.backends.torch.tensors import TORCH_DTYPES


def format_of(tensor: torch.Tensor) -> str:
    return next(name for name, dtype in TORCH_DTYPES.items() if dtype == tensor.dtype)
