"""GGUF block formats: runs of values that share a scale, along an array's last axis."""

from dataclasses import dataclass

import numpy as np

from kernelgauge.references import fp4
from kernelgauge.references.formats import Array, wide

# The values in a block of every format but nvfp4.
BLOCK = 32

_IQ4_NL = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)


@dataclass(frozen=True, eq=False)
class BlockFormat:
    """A value is `scale * levels[code] + minimum`.

    run: how many values share a scale.
    offset: what a code exceeds its level by, where the two differ by a constant.
    """

    bytes: int
    levels: Array
    has_minimum: bool = False
    offset: int = 0
    size: int = BLOCK
    run: int = BLOCK


FORMATS = {
    "q4_0": BlockFormat(18, np.arange(16.0) - 8, offset=8),
    "q4_1": BlockFormat(20, np.arange(16.0), has_minimum=True),
    "q5_0": BlockFormat(22, np.arange(32.0) - 16, offset=16),
    "q5_1": BlockFormat(24, np.arange(32.0), has_minimum=True),
    "q8_0": BlockFormat(34, wide(np.arange(256, dtype=np.uint8).view(np.int8))),
    "iq4_nl": BlockFormat(18, wide(_IQ4_NL)),
    "mxfp4": BlockFormat(17, fp4.E2M1),
    "nvfp4": BlockFormat(36, fp4.E2M1, size=64, run=16),
}
BLOCK_BYTES = {name: layout.bytes for name, layout in FORMATS.items()}


@dataclass(frozen=True)
class Fields:
    """What blocks hold: u8 codes `[..., runs, run]`, and a scale and a minimum `[..., runs, 1]`."""

    codes: Array
    scale: Array
    minimum: Array


def row_bytes(length: int, block_format: str) -> int:
    """The bytes that a row of `length` values takes."""
    layout = FORMATS[block_format]
    return _whole(length, layout.size, f"values of {block_format}") * layout.bytes


def runs_of(values: Array, block_format: str) -> Array:
    """`[..., length]` as `[..., runs, run]`."""
    layout = FORMATS[block_format]
    blocks = _whole(values.shape[-1], layout.size, f"values of {block_format}")
    return values.reshape(*values.shape[:-1], blocks * layout.size // layout.run, layout.run)


def rows_of(runs: Array) -> Array:
    """The inverse of `runs_of`."""
    return runs.reshape(*runs.shape[:-2], runs.shape[-2] * runs.shape[-1])


def _whole(length: int, size: int, what: str) -> int:
    if length % size:
        raise ValueError(f"a row of {length} {what} is not a whole number of blocks of {size}")
    return length // size


def unpack(data: Array, block_format: str) -> Fields:
    """The fields of u8 `[..., blocks * bytes]`."""
    layout = FORMATS[block_format]
    count = _whole(data.shape[-1], layout.bytes, f"bytes of {block_format}")
    blocks = np.ascontiguousarray(data).reshape(-1, layout.bytes)
    if block_format in fp4.RUN:
        scale = fp4.scale_values(blocks[:, : layout.size // layout.run], block_format)
    else:
        scale = wide(blocks[:, :2].view("<f2"))
    minimum = wide(blocks[:, 2:4].view("<f2")) if layout.has_minimum else np.zeros_like(scale)
    if block_format == "q8_0":
        codes = blocks[:, 2:]
    else:
        pairs = blocks[:, -layout.size // 2 :].reshape(-1, layout.run // 2)
        codes = np.hstack([pairs & 15, pairs >> 4])
    if len(layout.levels) == 32:
        codes = codes | np.unpackbits(blocks[:, -20:-16], axis=1, bitorder="little") << 4
    runs = (*data.shape[:-1], count * layout.size // layout.run)
    return Fields(
        codes.reshape(*runs, layout.run), scale.reshape(*runs, 1), minimum.reshape(*runs, 1)
    )


def pack(fields: Fields, block_format: str) -> Array:
    """The inverse of `unpack`. It rounds f16 scales and minimums."""
    layout = FORMATS[block_format]
    codes = fields.codes.reshape(-1, layout.run)
    scale = fields.scale.reshape(-1, layout.size // layout.run)
    if block_format in fp4.RUN:
        parts = [fp4.scale_codes(scale, block_format)]
    else:
        parts = [scale.astype("<f2").view(np.uint8)]
    if layout.has_minimum:
        parts.append(fields.minimum.reshape(-1, 1).astype("<f2").view(np.uint8))
    if len(layout.levels) == 32:
        parts.append(np.packbits(codes >> 4, axis=1, bitorder="little"))
    if block_format != "q8_0":
        low, high = np.hsplit(codes & 15, 2)
        codes = (low | high << 4).reshape(-1, layout.size // 2)
    *rows, runs, run = fields.codes.shape
    return np.hstack([*parts, codes]).reshape(*rows, row_bytes(runs * run, block_format))


def decode(data: Array, block_format: str) -> Array:
    """u8 `[..., blocks * bytes]` as float64 `[..., blocks * size]`."""
    fields = unpack(data, block_format)
    values = fields.scale * FORMATS[block_format].levels[fields.codes]
    return rows_of(values + fields.minimum if FORMATS[block_format].has_minimum else values)


def encode(values: Array, block_format: str) -> Array:
    """Finite values `[..., blocks * size]` as u8 `[..., blocks * bytes]`."""
    return pack(
        choose(runs_of(values.astype(np.float32), block_format), block_format), block_format
    )


def choose(runs: Array, block_format: str, nudge: Array | float = 0.0) -> Fields:
    """The fields for f32 runs. With no `nudge`, they are ggml's, whose f32 steps these follow.

    `nudge` is added to each value, in steps of the scale, before it is rounded to a code.
    """
    layout = FORMATS[block_format]
    peak = np.take_along_axis(runs, np.abs(runs).argmax(-1, keepdims=True), -1)
    minimum = runs.min(-1, keepdims=True) if layout.has_minimum else np.zeros_like(peak)
    last = len(layout.levels) - 1
    if block_format in fp4.RUN:
        scale = fp4.scale_for(wide(np.abs(peak)), block_format)
    elif layout.has_minimum:
        scale = (runs.max(-1, keepdims=True) - minimum) / last
    else:
        scale = np.abs(peak) / 127 if block_format == "q8_0" else peak / float(layout.levels[0])

    if block_format in fp4.RUN:
        codes = fp4.nearest_codes(runs / np.where(scale == 0, np.inf, scale) + nudge)
        return Fields(codes, scale, minimum)
    steps = (runs - minimum) * (1 / np.where(scale == 0, np.inf, scale)) + np.float32(nudge)
    if block_format == "iq4_nl":
        codes = np.searchsorted((layout.levels[:-1] + layout.levels[1:]) / 2, steps, side="right")
    elif block_format == "q8_0":
        codes = np.trunc(wide(steps) + np.copysign(0.5, steps)).astype(np.int8)
    else:
        codes = np.minimum(steps + (layout.offset + 0.5), last)
    return Fields(codes.astype(np.uint8), scale, minimum)
