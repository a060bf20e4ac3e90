"""Rotary position embedding whose angles the kernel works out."""

import numpy as np

from kernelgauge.references.approx import Approx, given
from kernelgauge.references.elementary import cos, sin
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.powers import geometric
from kernelgauge.references.rope import rotated


def rope_positions(
    x: Array,
    positions: Array,
    *,
    interleaved: bool,
    rotary_dim: int,
    base: float,
    frequency_scale: float = 1.0,
    frequency_divisors: Array | None = None,
    yarn: tuple[float, float] | None = None,
    magnitude: float = 1.0,
) -> Expected:
    """`rope` of x `[B,H,S,D]`, where pair d turns by `positions[s] * frequency[d]`.

    `positions` is i32 `[S]`. With R = `rotary_dim`, the frequency is
    `base^(-2d/R) / frequency_divisors[d] * frequency_scale`; the divisors are f32 `[R/2]`.

    `yarn=(low, high)` scales only the slow pairs: `frequency_scale` is replaced by
    `1 + (frequency_scale - 1) * clip((d - low) / (high - low), 0, 1)`. `magnitude` multiplies the
    rotated part, as YaRN's attention factor does.
    """
    pair = np.arange(rotary_dim // 2)
    frequency = geometric(base, -2 / rotary_dim, pair)
    if frequency_divisors is not None:
        frequency = frequency / frequency_divisors
    scale = given(frequency_scale)
    if yarn is not None:
        low, high = yarn
        ramp = (given(pair) - low) / (given(high) - low)
        scale = 1 + (scale - 1) * Approx(np.clip(ramp.value, 0, 1), ramp.error)
    angle = given(positions[:, None]) * (frequency * scale)
    result = rotated(x, cos(angle) * magnitude, sin(angle) * magnitude, interleaved)
    return rounded(result, dtype_name(x.dtype))
