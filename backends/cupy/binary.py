"""Launches the kernel in binary.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, elementwise

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("binary", dtypes=["f32", "f16", "bf16"])
def binary(a: Any, b: Any, *, function: str, out: Any) -> None:
    name = cuda.instance("binary", a.dtype, f"Function::{function}")
    elementwise.launch(_MODULE, name, out, a, b)
