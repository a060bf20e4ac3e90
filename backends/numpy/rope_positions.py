"""Builds the tables in f32, and rotates with them."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.rope import rope


@backend.kernel("rope_positions", dtypes=["f32", "f16", "bf16"])
def rope_positions(
    x: kg.Array,
    positions: kg.Array,
    *,
    interleaved: bool,
    rotary_dim: int,
    base: float,
    frequency_scale: float,
    frequency_divisors: kg.Array | None,
    yarn: tuple[float, float] | None,
    magnitude: float,
    out: kg.Array,
) -> None:
    pair = f32(np.arange(rotary_dim // 2))
    scaled = np.clip((pair - yarn[0]) / (yarn[1] - yarn[0]), 0, 1) if yarn else 1.0
    angle = f32(positions)[:, None] * base ** (-2 * pair / rotary_dim)
    angle *= 1 - scaled + scaled * frequency_scale
    if frequency_divisors is not None:
        angle /= frequency_divisors
    rope(x, magnitude * np.cos(angle), magnitude * np.sin(angle), interleaved=interleaved, out=out)
