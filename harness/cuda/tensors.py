"""Where an array lies in device memory, and other ways to look at the same elements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from kernelgauge.references.formats import DTYPES

MAX_AXES = 4
VECTOR_BYTES = 16


def ceil_div(count: int, size: int) -> int:
    """How many pieces of `size` cover `count`."""
    return -(-count // size)


def next_power_of_two(count: int) -> int:
    """The least power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


@dataclass(frozen=True, slots=True)
class Tensor:
    """The host's side of `kg::Tensor<T>`. Strides count elements. No method touches the data."""

    address: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    owner: object = field(default=None, compare=False, repr=False)  # keeps the memory alive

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
    def vector_width(self) -> int:
        """The elements in one 16-byte access."""
        return VECTOR_BYTES // self.itemsize

    def strided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> "Tensor":
        """Any view of the same memory, starting `offset` elements further on. Not checked."""
        address = self.address + offset * self.itemsize
        return Tensor(address, self.dtype, tuple(shape), tuple(strides), self.owner)

    def padded(self, ndim: int = MAX_AXES) -> "Tensor":
        """With axes of size 1 added on the left."""
        return self.broadcast_to((1,) * (ndim - self.ndim) + self.shape)

    def broadcast_to(self, shape: Sequence[int]) -> "Tensor":
        """By NumPy's rule. Every axis that had size 1 gets stride 0."""
        added = len(shape) - self.ndim
        kept = zip(self.shape, shape[added:], strict=True)
        if added < 0 or any(size not in (1, wanted) for size, wanted in kept):
            raise ValueError(f"shape {self.shape} does not broadcast to {tuple(shape)}")
        axes = zip(self.shape, self.strides, strict=True)
        return self.strided(shape, [0] * added + [step * (size != 1) for size, step in axes])

    def permute(self, *axes: int) -> "Tensor":
        if sorted(axis % self.ndim for axis in axes) != list(range(self.ndim)):
            raise ValueError(f"{axes} is not an order of {self.ndim} axes")
        return self.strided([self.shape[i] for i in axes], [self.strides[i] for i in axes])

    def transposed(self) -> "Tensor":
        """With the last two axes swapped."""
        return self.permute(*range(self.ndim - 2), -1, -2)

    def narrow(self, axis: int, start: int, length: int) -> "Tensor":
        """Entries `start` to `start + length` of one axis."""
        if not 0 <= start <= start + length <= self.shape[axis]:
            raise ValueError(f"{start}:{start + length} is outside axis {axis} of {self.shape}")
        shape = list(self.shape)
        shape[axis] = length
        return self.strided(shape, self.strides, start * self.strides[axis])

    def is_aligned(self, size: int = VECTOR_BYTES) -> bool:
        """Whether the last axis is dense and each of its rows starts on a multiple of `size` bytes.

        A row's length need not be a multiple.
        """
        steps = [step * (n > 1) for n, step in zip(self.shape, self.strides, strict=True)]
        if self.ndim and self.shape[-1] > 1 and steps[-1] != 1:
            return False
        return math.gcd(self.address, self.itemsize * math.gcd(*steps[:-1])) % size == 0


def merge_axes(*tensors: Tensor, keep: int = 0) -> tuple[Tensor, ...]:
    """Tensors with as few axes as describe the same elements in the same order.

    The last `keep` axes stay as they are. The others must have the same sizes in all the tensors,
    and become at least one.
    """
    leading = tensors[0].shape[: tensors[0].ndim - keep]
    if any(item.shape[: item.ndim - keep] != leading for item in tensors):
        raise ValueError(f"cannot merge the axes of shapes {[item.shape for item in tensors]}")
    sizes: list[int] = []
    steps: list[list[int]] = []  # by axis, then by tensor
    for axis, size in enumerate(leading):
        if size == 1:
            continue
        here = [item.strides[axis] for item in tensors]
        if sizes and steps[-1] == [step * size for step in here]:
            sizes[-1] *= size
            steps[-1] = here
        else:
            sizes.append(size)
            steps.append(here)
    if not sizes:
        sizes, steps = [1], [[1] * len(tensors)]
    return tuple(
        item.strided(
            (*sizes, *item.shape[len(leading) :]),
            (*(axis[index] for axis in steps), *item.strides[len(leading) :]),
        )
        for index, item in enumerate(tensors)
    )
