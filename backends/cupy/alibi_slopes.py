"""Launches the kernel in alibi_slopes.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_BLOCK = 128


@backend.kernel("alibi_slopes")
def alibi_slopes(*, heads: int, max_bias: float, out: Any) -> None:
    whole = 1 << (heads.bit_length() - 1)
    _MODULE.launch("alibi_slopes", cuda.ceil_div(heads, _BLOCK), _BLOCK, out, whole, max_bias)
