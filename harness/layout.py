"""The ways in which an array can lie in memory, as strides and an offset."""

import math
from collections.abc import Sequence

from kernelgauge.errors import UsageError
from kernelgauge.memory import View

# Rows stay whole and as aligned as in a contiguous array, so fast paths run on these.
ROW_LAYOUTS = (
    "contiguous",
    "permuted",  # [B,H,L,D] stored as [B,L,H,D]; a matrix is transposed
    "padded",  # each row is followed by a gap, and starts on a multiple of 16 elements
    "fused",  # the middle third of a fused QKV projection
    "junk",  # an axis of size 1 has a stride that means nothing
)
OUTPUT_LAYOUTS = (
    *ROW_LAYOUTS,
    "transposed",  # the last two axes trade places
    "padodd",  # rows start an odd number of elements apart
    "step2",  # every other element of the last axis
    "offset1",  # contiguous, from a base that is this many elements past alignment
    "offset2",
    "offset3",
)
LAYOUTS = (*OUTPUT_LAYOUTS, "stride0")  # one axis is broadcast

# The outermost axis is spread out until its last entry lies past this many elements.
FAR_LAYOUTS = {"far31": 1 << 31, "far32": 1 << 32}

_JUNK_STRIDE = 7919


def far_axis(shape: Sequence[int]) -> int | None:
    return next((axis for axis, size in enumerate(shape) if size > 1), None)


def lay_out(shape: tuple[int, ...], dtype: str, layout: str, broadcast_axis: int = 0) -> View:
    if layout not in LAYOUTS and layout not in FAR_LAYOUTS:
        raise UsageError(f"no layout is named {layout!r}; the layouts are {', '.join(LAYOUTS)}")
    rank = len(shape)
    offset = int(layout[-1]) if layout.startswith("offset") else 0
    if rank == 0:
        return View(dtype, (), (), offset)

    # The array is the corner of a dense one with these extents, whose axes nest in this order.
    extents = [max(size, 1) for size in shape]
    order = list(range(rank))
    if layout in ("permuted", "fused") and rank > 2:
        order[-3], order[-2] = order[-2], order[-3]
    elif layout in ("permuted", "transposed") and rank > 1:
        order[-2], order[-1] = order[-1], order[-2]
    if layout == "fused":
        extents[-3 if rank > 2 else -1] *= 3
    elif layout == "padded":
        extents[-1] = -(-extents[-1] // 16) * 16 + 16
    elif layout == "padodd":
        extents[-1] = (extents[-1] + 1) | 1
    elif layout == "stride0":
        extents[broadcast_axis] = 1
    strides = [
        math.prod(extents[a] for a in order[order.index(axis) + 1 :]) for axis in range(rank)
    ]

    if layout == "fused":
        axis = -3 if rank > 2 else -1
        offset = strides[axis] * extents[axis] // 3
    elif layout == "step2":
        strides = [2 * stride for stride in strides]
    elif layout == "stride0":
        strides[broadcast_axis] = 0
    elif layout == "junk":
        strides = [_JUNK_STRIDE if n == 1 else s for n, s in zip(shape, strides, strict=True)]
    elif layout in FAR_LAYOUTS and (spread := far_axis(shape)) is not None:
        strides[spread] += -(-FAR_LAYOUTS[layout] // (shape[spread] - 1))
        strides[spread] += -strides[spread] % 256
    return View(dtype, shape, tuple(strides), offset)
