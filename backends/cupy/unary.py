"""Launches the kernel in unary.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, elementwise

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("unary", dtypes=["f32", "f16", "bf16"])
def unary(x: Any, *, function: str, out: Any) -> None:
    elementwise.launch(_MODULE, cuda.instance("unary", x.dtype, f"Function::{function}"), out, x)
