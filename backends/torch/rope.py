"""RoPE from tensor operations, as models write it. The f32 tables promote x to f32."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("rope")
def rope(
    x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, *, interleaved: bool, out: torch.Tensor
) -> None:
    half = cos.shape[-1]
    first = slice(0, 2 * half, 2) if interleaved else slice(0, half)
    second = slice(1, 2 * half, 2) if interleaved else slice(half, 2 * half)
    real, imaginary = x[..., first], x[..., second]
    out[..., first], out[..., second] = real * cos - imaginary * sin, real * sin + imaginary * cos
    out[..., 2 * half :] = x[..., 2 * half :]
