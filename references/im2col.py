"""Unfolding an image's patches, so that a convolution becomes a matrix product."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernelgauge.references.cast import cast
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import Array, dtype_name


def im2col(
    x: Array,
    *,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    out_dtype: str | None = None,
) -> Expected:
    """The patches of x `[B,C,H,W]` as `[B, C*KH*KW, OH*OW]`, or of `[B,C,W]` as `[B, C*KW, OW]`.

    The four tuples have an entry for each of H and W, or for W alone. Along each, tap k of patch o
    reads `o * stride + k * dilation - padding`, and is zero outside x. There are as many patches
    as fit in x with `padding` at both ends. `out_dtype` rounds as `cast` does.
    """
    spatial = tuple(range(2, x.ndim))
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)])
    reach = tuple((taps - 1) * gap + 1 for taps, gap in zip(kernel, dilation, strict=True))
    windows = sliding_window_view(padded, reach, spatial)
    patches = windows[tuple(slice(None, None, gap) for gap in (1, 1, *stride, *dilation))]
    taps_first = np.moveaxis(patches, spatial, range(-len(spatial), 0))
    columns = taps_first.reshape(x.shape[0], x.shape[1] * math.prod(kernel), -1)
    return cast(columns, out_dtype=out_dtype or dtype_name(x.dtype))
