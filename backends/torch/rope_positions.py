"""Builds the tables from inverse frequencies, as models do, and rotates with them."""

import torch

from kernelgauge.backends.torch import kernel
from kernelgauge.backends.torch.rope import rope


@kernel("rope_positions")
def rope_positions(
    x: torch.Tensor,
    positions: torch.Tensor,
    *,
    interleaved: bool,
    rotary_dim: int,
    base: float,
    frequency_scale: float,
    frequency_divisors: torch.Tensor | None,
    yarn: tuple[float, float] | None,
    magnitude: float,
    out: torch.Tensor,
) -> None:
    pair = torch.arange(rotary_dim // 2, dtype=torch.float32, device=x.device)
    plain = 1 / base ** (2 * pair / rotary_dim)
    if frequency_divisors is not None:
        plain = plain / frequency_divisors
    frequency = plain * frequency_scale
    if yarn is not None:
        low, high = yarn
        frequency = torch.lerp(plain, frequency, ((pair - low) / (high - low)).clamp(0, 1))
    angle = torch.outer(positions.float(), frequency)
    rope(x, angle.cos() * magnitude, angle.sin() * magnitude, interleaved=interleaved, out=out)
