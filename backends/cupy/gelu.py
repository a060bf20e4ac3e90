"""Launches the kernel in gelu.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, elementwise

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("gelu", dtypes=["f32", "f16", "bf16"])
def gelu(x: Any, *, approximate: bool, out: Any) -> None:
    elementwise.launch(_MODULE, cuda.instance("gelu", x.dtype, bool(approximate)), out, x)
