"""A batched matrix product as the kernels see it, and its division among blocks.

matmul_problem.cuh is the device's side.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernelgauge import cuda

_SPLITS = cuda.Module(Path(__file__).with_name("matmul_splits.cu"))

# A split is a whole number of every kernel's steps, which also keeps its start aligned.
_SPLIT_UNIT = 128
# A longer sum in one f32 accumulator loses accuracy, on tensor cores above all.
LONGEST_SPLIT = 1 << 16
_ADDING_BLOCK = 128


@dataclass(frozen=True)
class Plan:
    """A kernel that takes `(Operands<T>, AnyTensor out)`, and the tile of one of its blocks."""

    module: cuda.Module
    name: str
    rows: int
    columns: int
    threads: int
    shared: int = 0
    # K is split to reach this many blocks on each multiprocessor, but not into shorter pieces.
    blocks_wanted: int = 1
    shortest_split: int = 512


@dataclass(frozen=True)
class Problem:
    """`out[b, h] = left[b, h // left_repeat] @ right[b, h // right_repeat].T`."""

    left: cuda.Tensor
    right: cuda.Tensor
    out: cuda.Tensor
    left_repeat: int = 1
    right_repeat: int = 1

    @classmethod
    def of(cls, a: Any, b: Any, out: Any, *, grouped: bool = False) -> "Problem":
        left, right = cuda.tensor(a).padded(), cuda.tensor(b).padded().transposed()
        result = cuda.tensor(out).padded()
        heads = left.shape[1]
        repeat = result.shape[1] // heads if grouped or heads == 1 else 1
        problem = cls(left, right, result, left_repeat=repeat)
        return problem._with_group_as_columns() if repeat > 1 and problem.columns == 1 else problem

    @property
    def rows(self) -> int:
        return self.out.shape[2]

    @property
    def columns(self) -> int:
        return self.out.shape[3]

    @property
    def depth(self) -> int:
        return self.left.shape[3]

    def tiles(self, rows: int, columns: int) -> int:
        per_entry = cuda.ceil_div(self.rows, rows) * cuda.ceil_div(self.columns, columns)
        return math.prod(self.out.shape[:2]) * per_entry

    def transposed(self) -> "Problem":
        """The same result, as `(right @ left.T).T`."""
        out = self.out.transposed()
        return Problem(self.right, self.left, out, self.right_repeat, self.left_repeat)

    def _with_group_as_columns(self) -> "Problem":
        """Vectors that share a matrix become its columns, so that it is read once for them all."""

        def regrouped(vectors: cuda.Tensor) -> cuda.Tensor:
            (batch, heads, _, length), (outer, step, _, inner) = vectors.shape, vectors.strides
            shape = (batch, heads // self.left_repeat, self.left_repeat, length)
            return vectors.strided(shape, (outer, step * self.left_repeat, step, inner))

        out = regrouped(self.out.transposed()).transposed()
        return replace(self, right=regrouped(self.right), out=out, left_repeat=1)

    def operands(self, split_depth: int) -> tuple[Any, ...]:
        """A kernel's `Operands<T>`."""
        repeats = (self.left_repeat, self.right_repeat)
        return (self.left, self.right, *repeats, split_depth, self.out.size)

    def run(self, plan: Plan, *arguments: Any) -> None:
        """The kernel gets any `arguments` after its first two."""
        tiles = self.tiles(plan.rows, plan.columns)
        to_fill = cuda.properties().multiprocessors * plan.blocks_wanted // tiles
        splits = max(min(to_fill, self.depth // plan.shortest_split), 1)
        units = max(cuda.ceil_div(self.depth, splits * _SPLIT_UNIT), 1)
        split_depth = min(units * _SPLIT_UNIT, LONGEST_SPLIT)
        splits = max(cuda.ceil_div(self.depth, split_depth), 1)

        target = self.out
        if splits > 1:
            parts = cuda.tensor(cuda.empty((splits, *self.out.shape)))
            target = parts.strided(parts.shape[1:], parts.strides[1:])
        arguments = (self.operands(split_depth), target, *arguments)
        plan.module.launch(plan.name, (tiles, splits), plan.threads, *arguments, shared=plan.shared)
        if splits > 1:
            add_splits(target, splits, self.out)


def add_splits(parts: Any, splits: int, out: cuda.Tensor) -> None:
    """Sums into `out` the `splits` contiguous f32 arrays of its shape that start at `parts`."""
    team = min(cuda.next_power_of_two(cuda.ceil_div(splits, 8)), 32)
    blocks = cuda.ceil_div(out.size * team, _ADDING_BLOCK)
    _SPLITS.launch("add_splits", blocks, _ADDING_BLOCK, parts, splits, team, out)
