"""Between PyTorch's tensors, raw bytes and NumPy, on any device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import kernelgauge as kg

TORCH_DTYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "i32": torch.int32,
    "u8": torch.uint8,
    "bool": torch.bool,
}
# NumPy has these only through ml_dtypes, which PyTorch does not know, so they travel as integers.
_CARRIERS = {"bf16": torch.int16, "e4m3": torch.uint8, "e5m2": torch.uint8}
_NAMES = {dtype: name for name, dtype in TORCH_DTYPES.items()}


def format_of(tensor: torch.Tensor) -> str:
    return _NAMES[tensor.dtype]


def view_bytes(buffer: Any, view: kg.View) -> Any:
    """A tensor over a u8 tensor that starts where its storage does."""
    empty = torch.empty(0, dtype=TORCH_DTYPES[view.dtype], device=buffer.device)
    return empty.set_(buffer.untyped_storage(), view.offset, view.shape, view.strides)


def to_numpy(tensor: Any) -> NDArray[Any]:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"expected a PyTorch tensor, not {type(tensor).__name__}")
    name = _NAMES.get(tensor.dtype, "")
    if name in _CARRIERS:
        bits = tensor.detach().resolve_neg().view(_CARRIERS[name])
        return np.asarray(bits.numpy(force=True)).view(dtype=kg.DTYPES[name])
    return np.asarray(tensor.numpy(force=True))
