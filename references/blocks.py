"""GGUF block formats: 32 values that share an f16 scale, along an array's last axis."""

import numpy as np

from kernelgauge.references.formats import Array

BLOCK = 32
BLOCK_BYTES = {"q4_0": 18, "q8_0": 34}


def decode(data: Array, block_format: str) -> Array:
    """u8 `[..., blocks * bytes]` as float64 `[..., blocks * 32]`."""
    size = BLOCK_BYTES[block_format]
    count = data.shape[-1] // size
    blocks = np.ascontiguousarray(data).reshape(*data.shape[:-1], count, size)
    scale = blocks[..., :2].view("<f2").astype(np.float64)
    codes = blocks[..., 2:]
    if block_format == "q8_0":
        values = codes.view(np.int8)
    else:
        values = np.concatenate([codes & 15, codes >> 4], axis=-1).view(np.int8) - 8
    return np.asarray(scale * values).reshape(*data.shape[:-1], count * BLOCK)


def encode(values: Array, block_format: str) -> Array:
    """Finite values `[..., blocks * 32]` as u8 `[..., blocks * bytes]`."""
    count = values.shape[-1] // BLOCK
    x = values.astype(np.float32).reshape(*values.shape[:-1], count, BLOCK)
    peak = np.take_along_axis(x, np.abs(x).argmax(-1, keepdims=True), -1)
    scale = np.abs(peak) / 127 if block_format == "q8_0" else peak / -8
    scaled = x * np.divide(1, scale, out=np.zeros_like(scale), where=scale != 0)
    if block_format == "q8_0":
        codes = np.trunc(scaled + np.copysign(0.5, scaled)).astype(np.int8).view(np.uint8)
    else:
        nibbles = np.minimum(scaled + 8.5, 15).astype(np.uint8)
        codes = nibbles[..., :16] | nibbles[..., 16:] << 4
    blocks = np.concatenate([scale.astype("<f2").view(np.uint8), codes], axis=-1)
    return blocks.reshape(*values.shape[:-1], count * BLOCK_BYTES[block_format])
