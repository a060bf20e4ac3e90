"""Strided views of a GPU buffer. Nothing here touches the device."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kernelgauge.references.formats import DTYPES

AXES = 4  # a shader sees every array with exactly this many


@dataclass(frozen=True)
class Array:
    """Elements of `dtype`, such as "f16", in a wgpu buffer. Strides and offset count elements."""

    buffer: Any
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return DTYPES[self.dtype].itemsize

    @property
    def span(self) -> int:
        """The number of elements from the first to the last, gaps included."""
        if self.size == 0:
            return 0
        return 1 + sum((size - 1) * stride for size, stride in self._axes())

    def is_aligned(self, width: int) -> bool:
        """Whether the last axis is whole runs of `width` adjacent elements, each one aligned."""
        if not self.shape or self.strides[-1] != 1:
            return False
        starts = [stride for size, stride in self._axes()[:-1] if size > 1]
        return all(value % width == 0 for value in (self.offset, self.shape[-1], *starts))

    def padded(self, ndim: int = AXES) -> "Array":
        """With leading axes of size 1 added. Every axis of size 1 gets stride 0."""
        if self.ndim > ndim:
            raise ValueError(f"an array of shape {self.shape} has more than {ndim} axes")
        axes = [(1, 0)] * (ndim - self.ndim) + self._axes()
        return self._with_axes([(size, 0 if size == 1 else stride) for size, stride in axes])

    def broadcast_to(self, shape: Sequence[int]) -> "Array":
        padded = self.padded(len(shape))
        if any(have not in (1, want) for have, want in zip(padded.shape, shape, strict=True)):
            raise ValueError(f"shape {self.shape} does not broadcast to {tuple(shape)}")
        return replace(padded, shape=tuple(shape))

    def permuted(self, *order: int) -> "Array":
        if sorted(axis % self.ndim for axis in order) != list(range(self.ndim)):
            raise ValueError(f"{order} is not an order of {self.ndim} axes")
        return self._with_axes([self._axes()[axis] for axis in order])

    def transposed(self) -> "Array":
        """With the last two axes swapped."""
        return self.permuted(*range(self.ndim - 2), -1, -2)

    def sliced(self, axis: int, start: int, stop: int | None = None, step: int = 1) -> "Array":
        if step < 1:
            raise ValueError(f"a slice's step must be positive, not {step}")
        axes = self._axes()
        size, stride = axes[axis]
        kept = range(size)[start:stop:step]
        axes[axis] = (len(kept), stride * step)
        return replace(self._with_axes(axes), offset=self.offset + kept.start * stride)

    def _axes(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.strides, strict=True))

    def _with_axes(self, axes: Sequence[tuple[int, int]]) -> "Array":
        shape = tuple(size for size, _ in axes)
        return replace(self, shape=shape, strides=tuple(stride for _, stride in axes))


def merge_axes(*arrays: Array, keep_last: bool = False) -> tuple[Array, ...]:
    """Arrays of one shape, with neighbouring axes joined wherever all of them allow it.

    Contiguous arrays end with one axis, so vector access applies whatever their row length.
    """
    shape = arrays[0].shape
    if any(array.shape != shape for array in arrays):
        raise ValueError(f"shapes differ: {', '.join(str(array.shape) for array in arrays)}")
    merged: list[tuple[int, list[int]]] = []
    for axis, size in enumerate(shape):
        strides = [array.strides[axis] for array in arrays]
        if keep_last and axis == len(shape) - 1:
            merged.append((size, strides))
        elif merged and size != 1 and merged[-1][1] == [size * stride for stride in strides]:
            merged[-1] = (merged[-1][0] * size, strides)
        elif size != 1:
            merged.append((size, strides))
    merged = merged or [(1, [0] * len(arrays))]
    return tuple(
        array._with_axes([(size, strides[index]) for size, strides in merged])
        for index, array in enumerate(arrays)
    )


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
