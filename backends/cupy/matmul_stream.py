"""The host's side of matmul_stream.cuh."""

import math
from dataclasses import dataclass
from pathlib import Path

from kernelgauge import cuda
from kernelgauge.backends.cupy import blocks

_PACK = cuda.Module(Path(__file__).with_name("matmul_pack.cu"))

ROWS = 16
MOST_COLUMNS = 32
_DENSE_BLOCK = (32, 64)
_MOST_WARPS, _RESIDENT_WARPS = 16, 32


def tensor_core_dtype(*dtypes: str) -> str:
    """What the weights and the activations are both rounded to."""
    return "bf16" if "bf16" in dtypes else "f16"


def packed(vectors: cuda.Tensor, dtype: str) -> cuda.Tensor:
    """Vectors along the last axis in `dtype`: dense, aligned, and a multiple of 32 long."""
    depth = vectors.shape[-1]
    padding = -depth % _DENSE_BLOCK[0]
    if vectors.dtype == dtype and vectors.is_aligned() and not padding:
        return vectors
    copy = cuda.tensor(cuda.empty((*vectors.shape[:-1], depth + padding), dtype))
    grid = cuda.ceil_div(copy.size, 128 * copy.vector_width)
    _PACK.launch(cuda.instance("pack_vectors", dtype), grid, 128, vectors, copy)
    return copy


@dataclass(frozen=True)
class Stream:
    """`format` is None for plain weights. `vectors` is how many a block is expected to have."""

    format: str | None
    dtype: str
    vectors: int

    @property
    def columns(self) -> int:
        return min(max(cuda.next_power_of_two(self.vectors), 8), MOST_COLUMNS)

    @property
    def _block(self) -> tuple[int, int]:
        return blocks.SIZES[self.format] if self.format else _DENSE_BLOCK

    @property
    def _lane_blocks(self) -> int:
        """The fewest that make a row's turn whole 16-byte chunks, and a cache line or more."""
        block_bytes = self._block[1]
        return max(4 // math.gcd(block_bytes, 4), cuda.ceil_div(32, block_bytes))

    def launch(
        self, module: cuda.Module, kernel: str, grid: int, busy: int, depth: int, *arguments: object
    ) -> None:
        """With as many warps as let the `busy` blocks of the grid all run at once."""
        if self.dtype == "bf16":
            cuda.require(80, "bf16 mma")
        device = cuda.properties()
        turn_depth, turn_bytes = (4 * self._lane_blocks * each for each in self._block)
        warp_bytes = 2 * ROWS * (turn_bytes + 16)
        resident = _RESIDENT_WARPS if self.columns == 8 else _RESIDENT_WARPS // 2
        resident = min(resident, device.shared_bytes // warp_bytes)
        room = min(max(resident // cuda.ceil_div(busy, device.multiprocessors), 2), _MOST_WARPS)
        turns = max(cuda.ceil_div(depth, turn_depth), 1)
        warps = cuda.ceil_div(turns, cuda.ceil_div(turns, room))

        if self.format:
            weights = cuda.instance("kg::Blocks", blocks.spelled(self.format))
        else:
            weights = cuda.instance("kg::Dense", self.dtype)
        shape = (self._lane_blocks, self.columns // 8)
        name = cuda.instance(kernel, cuda.instance("kg::Stream", weights, self.dtype, *shape))
        module.launch(name, grid, 32 * warps, *arguments, shared=warps * warp_bytes)
