"""Launches the kernel in gelu_backward.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, elementwise

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("gelu_backward", dtypes=["f32", "f16", "bf16"])
def gelu_backward(dy: Any, x: Any, *, approximate: bool, out: Any) -> None:
    name = cuda.instance("gelu_backward", x.dtype, bool(approximate))
    elementwise.launch(_MODULE, name, out, dy, x)
