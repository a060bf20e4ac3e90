"""NVFP4 and MXFP4: e2m1 values, their block scales, and how GEMM libraries lay them out."""

import ml_dtypes
import numpy as np

from kernelgauge.references.formats import FLOATS, Array, wide

# The value of each code. Bit 3 is the sign.
E2M1 = wide(np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn))
LARGEST = 6.0
# How many values share a scale.
RUN = {"nvfp4": 16, "mxfp4": 32}

_SCALE_DTYPES = {"nvfp4": ml_dtypes.float8_e4m3fn, "mxfp4": ml_dtypes.float8_e8m0fnu}
_TILE_ROWS, _TILE_COLUMNS = 128, 4


def scale_values(codes: Array, fp4_format: str) -> Array:
    """u8 scales as float64: e4m3 for NVFP4, and `2^(code - 127)` for MXFP4."""
    return wide(codes.view(_SCALE_DTYPES[fp4_format]))


def scale_codes(scales: Array, fp4_format: str) -> Array:
    """The inverse of `scale_values`."""
    return scales.astype(_SCALE_DTYPES[fp4_format]).view(np.uint8)


def scale_for(peak: Array, fp4_format: str) -> Array:
    """The scale of a run whose largest magnitude is `peak`.

    NVFP4 takes the e4m3 nearest to `peak / 6`. MXFP4 takes `2^(floor(log2(peak)) - 2)`.
    """
    if fp4_format == "nvfp4":
        return np.asarray(np.minimum(FLOATS["e4m3"].round(peak / LARGEST), FLOATS["e4m3"].largest))
    return np.asarray(np.ldexp(1.0, np.frexp(np.maximum(peak, 2.0**-125))[1] - 3))


def nearest_codes(values: Array) -> Array:
    """The e2m1 codes of finite values. As in ggml, a tie goes toward zero and zero has no sign."""
    sizes = np.searchsorted((E2M1[:7] + E2M1[1:8]) / 2, np.abs(values))
    return np.asarray(sizes + 8 * ((values < 0) & (sizes > 0)), np.uint8)


def pack_pairs(codes: Array) -> Array:
    """Byte j gets code 2j in its low nibble and code 2j + 1 in its high one."""
    return np.asarray(codes[..., ::2] | codes[..., 1::2] << 4, np.uint8)


def decode(data: Array, scales: Array, fp4_format: str) -> Array:
    """Pairs `[rows, K/2]` and linear scales `[rows, K/run]` as float64 `[rows, K]`."""
    codes = np.stack([data & 15, data >> 4], -1).reshape(len(data), 2 * data.shape[1])
    return np.asarray(E2M1[codes] * np.repeat(scale_values(scales, fp4_format), RUN[fp4_format], 1))


def swizzled_places(rows: int, columns: int) -> Array:
    """Where each scale of a `[rows, columns]` matrix lies in the 128x4 layout."""
    row, column = np.ogrid[:rows, :columns]
    tile = row // _TILE_ROWS * -(-columns // _TILE_COLUMNS) + column // _TILE_COLUMNS
    return np.asarray(512 * tile + 16 * (row % 32) + 4 * (row % _TILE_ROWS // 32) + column % 4)


def swizzle(scales: Array, padding: int = 0) -> Array:
    """Linear scales in the 128x4 layout: one axis, padded to whole tiles."""
    rows, columns = scales.shape
    size = (rows + -rows % _TILE_ROWS) * (columns + -columns % _TILE_COLUMNS)
    swizzled = np.full(size, padding, np.uint8)
    swizzled[swizzled_places(rows, columns)] = scales
    return swizzled
