"""GGUF blocks from tensor operations, since PyTorch has no kernel for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch

_E2M1 = tuple(sign * size for sign in (1, -1) for size in (0, 0.5, 1, 1.5, 2, 3, 4, 6))
_IQ4_NL = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)


@dataclass(frozen=True)
class Format:
    """`runs` of `run` values each have a scale. A minimum, fifth bits and the codes follow."""

    levels: Sequence[float]
    scale: torch.dtype = torch.float16
    has_minimum: bool = False
    runs: int = 1
    run: int = 32

    @property
    def field_bytes(self) -> tuple[int, int, int, int]:
        codes = self.runs * self.run // (1 if len(self.levels) == 256 else 2)
        fifth_bits = 4 if len(self.levels) == 32 else 0
        return self.runs * self.scale.itemsize, 2 * self.has_minimum, fifth_bits, codes


FORMATS = {
    "q4_0": Format(range(-8, 8)),
    "q4_1": Format(range(16), has_minimum=True),
    "q5_0": Format(range(-16, 16)),
    "q5_1": Format(range(32), has_minimum=True),
    "q8_0": Format((*range(128), *range(-128, 0))),
    "iq4_nl": Format(_IQ4_NL),
    "mxfp4": Format(_E2M1, torch.float8_e8m0fnu),
    "nvfp4": Format(_E2M1, torch.float8_e4m3fn, runs=4, run=16),
}


@cache
def levels(block_format: str, device: torch.device) -> torch.Tensor:
    """Kept, because a copy from the host cannot be part of a CUDA graph."""
    return torch.tensor(FORMATS[block_format].levels, dtype=torch.float32, device=device)


def bit_positions(device: torch.device) -> torch.Tensor:
    return torch.arange(8, dtype=torch.uint8, device=device)


def _floats(field: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return field.clone(memory_format=torch.contiguous_format).view(dtype).float()[..., None]


def decode(data: torch.Tensor, block_format: str) -> torch.Tensor:
    """u8 `[..., blocks * bytes]` as f32 `[..., values]`."""
    layout = FORMATS[block_format]
    size = sum(layout.field_bytes)
    blocks = data.unflatten(-1, (data.shape[-1] // size, size))
    scale, minimum, fifth_bits, codes = blocks.split(layout.field_bytes, -1)
    codes = codes.unflatten(-1, (layout.runs, codes.shape[-1] // layout.runs))
    if len(layout.levels) < 256:
        codes = torch.cat([codes & 15, codes >> 4], -1)
    if fifth_bits.shape[-1]:
        bits = fifth_bits[..., None, :, None] >> bit_positions(data.device) & 1
        codes = codes | bits.flatten(-2) << 4
    values = _floats(scale, layout.scale) * levels(block_format, data.device)[codes.int()]
    if layout.has_minimum:
        values += _floats(minimum, torch.float16)
    return values.flatten(-3)
