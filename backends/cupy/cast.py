"""Launches the kernel in cast.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, elementwise

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("cast", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8"])
def cast(x: Any, *, out_dtype: str, out: Any) -> None:
    elementwise.launch(_MODULE, cuda.instance("cast", x.dtype, out_dtype), out, x)
