"""The kernels that autograd calls for padding by reflection."""

import torch

import kernelgauge as kg
from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.pad_reflect_1d import sides
from kernelgauge.backends.torch.tensors import format_of


def _precision(dy: torch.Tensor) -> kg.Precision:
    """Each term is added to the stored result, on CUDA with atomics."""
    return kg.Precision(
        intermediate=format_of(dy), deterministic=not dy.is_cuda, flush_to_zero=dy.is_cuda
    )


@kernel("pad_reflect_1d_backward", precision=_precision)
def pad_reflect_1d_backward(dy: torch.Tensor, *, left: int, right: int) -> torch.Tensor:
    x = dy.new_empty((*dy.shape[:-1], dy.shape[-1] - left - right))  # only its shape is used
    aten = torch.ops.aten
    backward = aten.reflection_pad2d_backward if dy.ndim == 4 else aten.reflection_pad1d_backward
    return backward(dy, x, sides(dy, left, right))
