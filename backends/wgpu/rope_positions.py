"""Builds RoPE's tables from positions, and rotates with them."""

import math
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.rope import rope
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 128
EVERY_PAIR = (-1.0, 0.0)  # a ramp that has ended by the first pair


@backend.kernel("rope_positions", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def rope_positions(
    x: wgsl.Array,
    positions: wgsl.Array,
    *,
    interleaved: bool,
    rotary_dim: int,
    base: float,
    frequency_scale: float,
    frequency_divisors: wgsl.Array | None,
    yarn: tuple[float, float] | None,
    magnitude: float,
    out: wgsl.Array,
) -> None:
    cos, sin = (wgsl.empty((positions.size, rotary_dim // 2)) for _ in range(2))
    low, high = yarn or EVERY_PAIR
    SHADER.dispatch(
        ceil_div(positions.size * ceil_div(rotary_dim, 8), THREADS),
        threads=THREADS,
        positions=positions,
        divisors=frequency_divisors,
        cosines=cos,
        sines=sin,
        log2_ratio=-2 * math.log2(base) / rotary_dim,
        scale=float(frequency_scale),
        ramp_start=float(low),
        ramp_slope=1 / (high - low),
        magnitude=float(magnitude),
    )
    rope(x, cos, sin, interleaved=interleaved, out=out)
