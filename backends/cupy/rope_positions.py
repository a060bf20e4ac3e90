"""Builds the tables with the kernel in rope_positions.cu, and rotates with them."""

import math
from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.rope import rope

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_BLOCK = 256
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
    cos, sin = (cuda.empty((positions.size, rotary_dim // 2)) for _ in range(2))
    low, high = yarn or _EVERY_PAIR
    scalars = (-2 * math.log2(base) / rotary_dim, frequency_scale, low, 1 / (high - low), magnitude)
    blocks = cuda.ceil_div(cos.size, _BLOCK)
    _MODULE.launch("rope_tables", blocks, _BLOCK, positions, frequency_divisors, cos, sin, *scalars)
    rope(x, cos, sin, interleaved=interleaved, out=out)
