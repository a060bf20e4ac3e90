"""GGUF blocks as structured dtypes, and the tables of their codes."""

from typing import Any

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import f32

_SCALE, _MINIMUM = ("scale", "<f2", (1, 1)), ("minimum", "<f2", (1, 1))
_FIFTH_BITS, _NIBBLES = ("fifth_bits", "u1", (1, 4)), ("nibbles", "u1", (1, 16))
# Each field is [runs of one scale, entries].
STRUCTS: dict[str, np.dtype[Any]] = {
    "q4_0": np.dtype([_SCALE, _NIBBLES]),
    "q4_1": np.dtype([_SCALE, _MINIMUM, _NIBBLES]),
    "q5_0": np.dtype([_SCALE, _FIFTH_BITS, _NIBBLES]),
    "q5_1": np.dtype([_SCALE, _MINIMUM, _FIFTH_BITS, _NIBBLES]),
    "q8_0": np.dtype([_SCALE, ("codes", "u1", (1, 32))]),
    "iq4_nl": np.dtype([_SCALE, _NIBBLES]),
    "mxfp4": np.dtype([("scale", "u1", (1, 1)), _NIBBLES]),
    "nvfp4": np.dtype([("scale", "u1", (4, 1)), ("nibbles", "u1", (4, 8))]),
}
E2M1 = f32(np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6])).ravel()
LEVELS = {
    "q4_0": f32(range(-8, 8)),
    "q4_1": f32(range(16)),
    "q5_0": f32(range(-16, 16)),
    "q5_1": f32(range(32)),
    "q8_0": f32([*range(128), *range(-128, 0)]),
    "iq4_nl": f32([-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]),
    "mxfp4": E2M1,
    "nvfp4": E2M1,
}
FORMATS = list(STRUCTS)
FP4_RUNS = {"nvfp4": 16, "mxfp4": 32}


def fields_of(block_format: str) -> tuple[str, ...]:
    return STRUCTS[block_format].names or ()


def scale_values(stored: kg.Array, block_format: str) -> kg.Array:
    if block_format == "mxfp4":
        return np.asarray(np.ldexp(np.float32(1), stored.astype(np.int32) - 127))
    return f32(stored.view(kg.DTYPES["e4m3"]) if block_format == "nvfp4" else stored)


def decode(data: kg.Array, block_format: str) -> kg.Array:
    """u8 `[..., blocks * bytes]` as f32 `[..., values]`."""
    blocks, fields = data.view(STRUCTS[block_format]), fields_of(block_format)
    if "codes" in fields:
        codes = blocks["codes"]
    else:
        codes = np.concatenate([blocks["nibbles"] & 15, blocks["nibbles"] >> 4], -1)
    if "fifth_bits" in fields:
        codes |= np.unpackbits(blocks["fifth_bits"], -1, bitorder="little") << 4
    values = scale_values(blocks["scale"], block_format) * LEVELS[block_format][codes]
    if "minimum" in fields:
        values += blocks["minimum"]
    return f32(values).reshape(*data.shape[:-1], np.prod(values.shape[-3:]))
