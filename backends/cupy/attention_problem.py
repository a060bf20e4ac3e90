"""Attention as the kernels see it, and its division among blocks.

attention_scoring.cuh and attention_problem.cuh are the device's side.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy.attention_merge import merge

# In the order of `Format`.
_FORMATS = ("f32", "f16", "bf16", "e4m3", "e5m2", "bool", "q8_0", "q4_0")
# The kernels add and subtract positions in 32 bits.
_LONGEST = 1 << 29
KEYS_PER_TILE = 64
# A shorter split costs more to start and to merge than it saves.
_SHORTEST_SPLIT = 2 * KEYS_PER_TILE
# A longer sum in one f32 accumulator loses accuracy, on tensor cores above all.
_LONGEST_SPLIT = 1 << 16
# Whether the merge of the splits is launched while they still run.
_EARLY_MERGE = True


def stored(array: Any, block_format: str | None = None) -> tuple[cuda.Tensor | None, int]:
    """The members of a `Stored`."""
    if array is None:
        return None, 0
    tensor = cuda.tensor(array).padded()
    return tensor, _FORMATS.index(block_format or tensor.dtype)


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The options that turn a dot product into a logit."""

    scale: float
    causal: bool = False
    window: int | None = None
    mask: Any = None
    alibi: Any = None
    softcap: float | None = None

    @property
    def is_plain(self) -> bool:
        unbiased = self.mask is None and self.alibi is None and self.softcap is None
        return unbiased and self.scale > 0

    def members(self) -> tuple[Any, ...]:
        nearest = np.int32(0 if self.causal else -_LONGEST)
        farthest = np.int32(_LONGEST if self.window is None else min(self.window - 1, _LONGEST))
        factors = float(self.scale), float(self.softcap or 0)
        return stored(self.mask), self.alibi, nearest, farthest, *factors


@dataclass(frozen=True)
class Plan:
    """A kernel, and the tile of one of its blocks."""

    module: cuda.Module
    name: str
    rows: int
    columns: int
    threads: int
    shared: int
    resident: int = 2  # the most blocks on one multiprocessor
    shortest_split: int = _SHORTEST_SPLIT


@dataclass(frozen=True, kw_only=True)
class Problem:
    q: cuda.Tensor
    k: cuda.Tensor
    v: cuda.Tensor
    out: cuda.Tensor
    scoring: Scoring
    lse: Any = None
    sinks: Any = None
    page_table: Any = None
    lengths: Any = None
    kv_format: str | None = None
    v_scale: float = 1.0

    def __post_init__(self) -> None:
        if self.out.size and max(self.rows, self.keys) > _LONGEST:
            raise kg.Unsupported(f"more than {_LONGEST} keys, or queries for one KV head")

    @property
    def ratio(self) -> int:
        return self.q.shape[1] // self.k.shape[1]

    @property
    def rows(self) -> int:
        """The queries that share a KV head."""
        return self.q.shape[2] * self.ratio

    @property
    def keys(self) -> int:
        """The most that a sequence can have."""
        pages: int = 1 if self.page_table is None else self.page_table.shape[1]
        return pages * self.k.shape[2]

    @property
    def seen_keys(self) -> int:
        """The most that a sequence's queries see between them."""
        window = self.scoring.window
        return self.keys if window is None else min(self.keys, window + self.q.shape[2])

    def run(self, plan: Plan) -> None:
        batch, heads, queries, columns = self.out.shape
        tiles = batch * self.k.shape[1] * cuda.ceil_div(self.rows, plan.rows)
        chunks = cuda.ceil_div(columns, plan.columns)
        splits = self._splits(tiles * chunks, plan)
        out, lse = self.out, self.lse
        if splits > 1:
            out = cuda.tensor(cuda.empty((splits * batch, heads, queries, columns)))
            lse = cuda.tensor(cuda.empty((splits * batch, heads, queries)))
        members = (
            stored(self.q),
            stored(self.k, self.kv_format),
            stored(self.v, self.kv_format),
            stored(out),
            *(lse, self.sinks, self.page_table, self.lengths, self.scoring.members()),
            *map(np.int32, (self.q.shape[3], self.ratio, splits)),
            float(self.v_scale),
        )
        grid = (tiles, splits, chunks)
        plan.module.launch(plan.name, grid, plan.threads, members, shared=plan.shared)
        if splits > 1:
            steps = (self.out.size, self.out.size // columns)
            values, logs = (states.narrow(0, 0, batch) for states in (out, lse))
            merge(values, logs, splits, steps, self.out, self.lse, early=_EARLY_MERGE)

    def _splits(self, blocks: int, plan: Plan) -> int:
        """As many as run at once, since a second wave would find the memory system idle."""
        device = cuda.properties()
        resident = device.multiprocessors * min(device.shared_bytes // plan.shared, plan.resident)
        to_fill = min(resident // blocks, self.seen_keys // plan.shortest_split)
        return max(to_fill, cuda.ceil_div(self.seen_keys, _LONGEST_SPLIT), 1)
