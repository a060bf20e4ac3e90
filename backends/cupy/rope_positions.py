"""Launches the kernel in rope_positions.cu."""

import math
from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.rope import rotate

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_EVERY_PAIR = (-1.0, 0.0)  # a ramp that has ended by the first pair


@backend.kernel("rope_positions", dtypes=["f32", "f16", "bf16"])
def rope_positions(
    x: Any,
    positions: Any,
    *,
    interleaved: bool,
    rotary_dim: int,
    base: float,
    frequency_scale: float,
    frequency_divisors: Any,
    yarn: tuple[float, float] | None,
    magnitude: float,
    out: Any,
) -> None:
    half = rotary_dim // 2
    low, high = yarn or _EVERY_PAIR
    scalars = (-2 * math.log2(base) / rotary_dim, frequency_scale, low, 1 / (high - low), magnitude)
    arguments = (positions, frequency_divisors, half, *scalars)
    rotate(_MODULE, x, out, *arguments, half=half, interleaved=interleaved)
