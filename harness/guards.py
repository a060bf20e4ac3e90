"""One array in a buffer of its own, with poison all around it and in its gaps."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from kernelgauge.call import Output, Tensor
from kernelgauge.layout import FAR_LAYOUTS, far_axis
from kernelgauge.memory import Memory, Region, View
from kernelgauge.references.formats import DTYPES, Array


class Poison(IntEnum):
    NAN = 0
    LARGE = 1  # max() and comparisons swallow a NaN, but not this


# For each poison, the bits around an input and those in an output. They differ, or a kernel that
# copies past both ends would go unseen. Two u8 bytes read as an f16 scale are NaN, or large.
_WORD = ((0x7FC1A5A5, 0xFFC25A5A), (0x71A5A5A5, 0x7125A55A))
_BITS = {
    "f32": _WORD,
    "i32": _WORD,
    "f16": ((0x7EA5, 0xFE5A), (0x7AA5, 0x7A5A)),
    "bf16": ((0x7FE5, 0xFFDA), (0x71A5, 0x715A)),
    "e4m3": ((0x7F, 0xFF), (0x7D, 0x7C)),
    "e5m2": ((0x7E, 0xFF), (0x7A, 0x79)),
    "u8": ((0xFF, 0xFE), (0x7B, 0x7A)),
    "bool": ((1, 1), (0, 0)),
}

# A band is as long as its array within these limits, so that a whole extra row or tile fits.
_SHORTEST_BAND, _LONGEST_BAND = 2 << 10, 64 << 10


@dataclass(frozen=True)
class _Piece:
    """Bytes of the buffer that are written and checked, and the part of the array among them."""

    start: int
    size: int
    view: View | None = None
    values: Array | None = None


@dataclass(frozen=True)
class Inspection:
    """values: the array as it is now. stray, changed: what a kernel should not have touched."""

    values: Array
    stray: str | None
    changed: str | None


def sampled_copies(repeat: int, elements: int, item: int) -> list[int]:
    """Which copies of a repeated array to check: the ends, and where 32-bit offsets wrap."""
    wraps = [(1 << bits) // (elements * size) for bits in (31, 32) for size in (1, item)]
    near = {0, repeat // 2, repeat - 1, *wraps, *(copy + 1 for copy in wraps)}
    return sorted(copy for copy in near if copy < repeat)


def _rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


class Guarded:
    """`array` is what the kernel gets. With `guard_page`, its last 16 bytes end mapped memory."""

    def __init__(self, memory: Memory, source: Tensor | Output, *, guard_page: bool) -> None:
        view = source.view()
        self._memory = memory
        self._dtype = view.dtype
        self._item = DTYPES[view.dtype].itemsize
        self._word = np.dtype(f"u{self._item}")
        self._is_output = isinstance(source, Output)
        self._shape = source.shape if isinstance(source, Output) else source.values.shape
        self._repeat = source.repeat
        band = _rounded_up(min(max(view.span * self._item, _SHORTEST_BAND), _LONGEST_BAND), 256)
        self._view = replace(view, offset=view.offset + band // self._item)
        size = self._end(self._view) + (0 if guard_page else band)
        self._buffer = memory.allocate(size, guard_page=guard_page)
        self.array: Any = memory.view(self._buffer, self._view)

        values = None if isinstance(source, Output) else source.values
        self._axis = far_axis(view.shape) if source.layout in FAR_LAYOUTS else None
        if source.repeat > 1:
            self._pieces, self._checked = self._copies(values, band, size)
        elif self._axis is not None:
            self._pieces = self._checked = self._islands(self._axis, values, band, size)
        else:
            self._pieces = self._checked = [_Piece(0, size, self._view, values)]
        self._images: dict[int, Array] = {}

    def _end(self, view: View) -> int:
        return _rounded_up((view.offset + view.span) * self._item, 16)

    def _islands(self, axis: int, values: Array | None, band: int, size: int) -> list[_Piece]:
        """A far layout is a few entries in gigabytes that are never touched."""
        shape = self._view.shape
        view = replace(self._view, shape=(*shape[:axis], 1, *shape[axis + 1 :]))
        step = self._view.strides[axis] * self._item
        return [
            _Piece(
                entry * step,
                min(self._end(view) + band, size - entry * step),
                view,
                None if values is None else np.take(values, [entry], axis),
            )
            for entry in range(shape[axis])
        ]

    def _copies(
        self, values: Array | None, band: int, size: int
    ) -> tuple[list[_Piece], list[_Piece]]:
        view = replace(self._view, shape=self._shape, offset=0)
        step = view.span * self._item
        if step % 16 or self._view.span != view.span * self._repeat:
            raise ValueError("a repeated array is contiguous, and one copy a multiple of 16 bytes")
        end = band + step * self._repeat
        bands = [piece for piece in (_Piece(0, band), _Piece(end, size - end)) if piece.size]
        copies = [_Piece(band + copy * step, step, view, values) for copy in range(self._repeat)]
        checked = sampled_copies(self._repeat, view.span, self._item)
        return [*bands, *copies], [*bands, *(copies[copy] for copy in checked)]

    def bits(self, poison: Poison) -> int:
        return _BITS[self._dtype][poison][self._is_output]

    def regions(self, poison: Poison) -> list[Region]:
        """What to write before a run."""
        shared: Array | None = None
        for piece in self._pieces:
            if shared is None or piece.view is None:
                image = np.full(piece.size // self._item, self.bits(poison), self._word).view("u1")
                if piece.view is not None and piece.values is not None:
                    piece.view.over(image, self._word)[...] = piece.values.view(self._word)
                shared = image if piece.view is not None and self._repeat > 1 else None
            self._images[piece.start] = image
        return [Region(self._buffer, start, image) for start, image in self._images.items()]

    def blanks(self) -> list[Region]:
        """What to read after a run, for `inspect`."""
        return [Region(self._buffer, p.start, np.empty(p.size, np.uint8)) for p in self._checked]

    def inspect(self, regions: list[Region], *, writable: bool) -> Inspection:
        """Compare what was read with what was last written."""
        parts, stray, changed = [], None, None
        for piece, region in zip(self._checked, regions, strict=True):
            before = self._images[piece.start].view(self._word)
            differs = region.data.view(self._word) != before
            if piece.view is not None:
                parts.append(piece.view.over(region.data))
            if not differs.any():
                continue
            if piece.view is not None:
                inside = piece.view.over(differs, differs.dtype)
                if not writable and (count := np.count_nonzero(inside)):
                    first = np.unravel_index(inside.argmax(), inside.shape)
                    changed = f"{count} of its elements, first at {[int(at) for at in first]}"
                inside[...] = False
            if differs.any():
                stray = self._located(np.flatnonzero(differs) + piece.start // self._item)
        if self._repeat > 1:
            return Inspection(np.stack(parts), stray, changed)
        values = parts[0] if self._axis is None else np.concatenate(parts, self._axis)
        return Inspection(values, stray, changed)

    def _located(self, elements: Array) -> str:
        first = int(elements[0]) - self._view.offset
        if first < 0:
            place = f"{-first} before its start"
        elif first >= self._view.span:
            place = f"{first - self._view.span + 1} past its end"
        else:
            place = f"in a gap between its elements, at offset {first}"
        return f"{elements.size} elements, the first one {place}"
