"""Launches the second kernel in pad_reflect_1d.cu."""

from typing import Any

from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.pad_reflect_1d import launch


@backend.kernel("pad_reflect_1d_backward", dtypes=["f32", "f16", "bf16"])
def pad_reflect_1d_backward(dy: Any, *, left: int, right: int, out: Any) -> None:
    launch("pad_reflect_1d_backward", dy, out, left)
