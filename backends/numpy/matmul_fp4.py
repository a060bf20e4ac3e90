"""Decodes both operands to f32, and multiplies."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, blocks, f32


def decoded(pairs: kg.Array, scales: kg.Array, fp4_format: str, swizzled: bool) -> kg.Array:
    rows, depth, run = len(pairs), 2 * pairs.shape[1], blocks.FP4_RUNS[fp4_format]
    if swizzled:
        down, across = -(-rows // 128), -(-depth // (4 * run))
        tiles = scales.reshape(down, across, 32, 4, 4).transpose(0, 3, 2, 1, 4)
        scales = tiles.reshape(128 * down, 4 * across)[:rows, : depth // run]
    values = blocks.E2M1[np.stack([pairs & 15, pairs >> 4], -1)].reshape(rows, depth)
    return f32(values * np.repeat(blocks.scale_values(scales, fp4_format), run, 1))


@backend.kernel("matmul_fp4", dtypes=list(blocks.FP4_RUNS))
@np.errstate(all="ignore")
def matmul_fp4(
    a: kg.Array,
    b: kg.Array,
    a_scale: kg.Array,
    b_scale: kg.Array,
    *,
    format: str,
    alpha: float,
    out_dtype: str,
    swizzled: bool,
    swap_ab: bool | None,
    out: kg.Array,
) -> None:
    left, right = decoded(a, a_scale, format, swizzled), decoded(b, b_scale, format, swizzled)
    out[...] = alpha * ((right @ left.T).T if swap_ab else left @ right.T)
