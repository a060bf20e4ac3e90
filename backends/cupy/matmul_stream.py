"""The host's side of matmul_stream.cuh."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kernelgauge import cuda
from kernelgauge.backends.cupy import blocks

_PACK = cuda.Module(Path(__file__).with_name("matmul_pack.cu"))

MOST_COLUMNS = 32
_DENSE_BLOCK = (32, 64)
# The formats in which a weight is its level times its block's scale.
_WITH_ONE_SCALE = ("q4_0", "q5_0", "q8_0", "iq4_nl", "mxfp4")
_WARP, _WARP_ROWS, _CHUNK = 32, 16, 16
# What the driver keeps of a multiprocessor's shared memory for each block.
_RESERVED_BYTES = 1024
_MOST_ROWS = 64
# The warps wanted on a multiprocessor, the fewest rows of a block, and the fewest and most stages.
_SHAPE = (16, 16, 3, 4)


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
class _Staging:
    """A block's shape, and its stages of shared memory. A warp takes 16 rows and one turn."""

    rows: int
    turns: int
    vectors: int
    lane_depth: int
    lane_bytes: int

    @property
    def warps(self) -> int:
        return self.rows // _WARP_ROWS * self.turns

    @property
    def row_bytes(self) -> int:
        """With room for misalignment. An odd number of chunks spreads rows over the banks."""
        return (cuda.ceil_div(4 * self.turns * self.lane_bytes + _CHUNK - 1, _CHUNK) | 1) * _CHUNK

    @property
    def vector_bytes(self) -> int:
        """With a spare chunk for each lane. The next vector starts halfway round the banks."""
        return (4 * self.turns * (self.lane_depth // 8 + 1) | 4) * _CHUNK

    @property
    def stage_bytes(self) -> int:
        return self.rows * self.row_bytes + self.vectors * self.vector_bytes

    def argument(self, stages: int) -> tuple[np.int32, ...]:
        sizes = (self.rows, self.turns, self.vectors, stages, self.row_bytes, self.vector_bytes)
        return tuple(map(np.int32, (*sizes, self.stage_bytes, (stages - 1) * self.stage_bytes)))


@dataclass(frozen=True)
class Stream:
    """Matrices of `rows` by `depth`, each times a few vectors.

    `format` is None for plain weights. `vectors` is how many a matrix is expected to have, and
    `most_vectors` how many it can have.
    """

    format: str | None
    dtype: str
    rows: int
    depth: int
    vectors: int
    most_vectors: int

    @property
    def columns(self) -> int:
        if self.most_vectors <= 2 and self.dtype == "f16" and self.format in _WITH_ONE_SCALE:
            return 2
        return min(max(cuda.next_power_of_two(self.vectors), 8), MOST_COLUMNS)

    def launch(
        self, module: cuda.Module, kernel: str, matrices: int, busy: int, *arguments: object
    ) -> None:
        """Only `busy` of the matrices can have any vectors."""
        if self.dtype == "bf16":
            cuda.require(80, "bf16 mma")
        if self.format:
            weights = cuda.instance("kg::Quantized", blocks.spelled(self.format))
        else:
            weights = cuda.instance("kg::Dense", self.dtype)
        stream = cuda.instance("kg::Stream", weights, self.dtype, self.columns)
        staging, stages = self._staging(busy)
        sums_bytes = staging.warps * _WARP_ROWS * max(self.columns, 8) * 4
        module.launch(
            cuda.instance(kernel, stream),
            matrices * cuda.ceil_div(self.rows, staging.rows),
            staging.warps * _WARP,
            staging.argument(stages),
            *arguments,
            shared=max(stages * staging.stage_bytes, sums_bytes),
        )

    def _staging(self, matrices: int) -> tuple[_Staging, int]:
        device = cuda.properties()
        warps, rows, fewest_stages, most_stages = _SHAPE
        size, block_bytes = blocks.SIZES[self.format] if self.format else _DENSE_BLOCK
        lane_depth = 64 if self.format else 32
        vectors = min(cuda.next_power_of_two(self.most_vectors), self.columns)

        def tiles(height: int) -> int:
            return matrices * cuda.ceil_div(self.rows, height)

        # Each block reads the vectors again, which should cost far less than its weights do.
        while (
            rows < min(self.rows, _MOST_ROWS)
            and rows * block_bytes < 4 * vectors * size * 2
            and tiles(2 * rows) > 0.9 * device.multiprocessors
        ):
            rows *= 2

        # The warps that rows do not need go along K. One turn alone would make short copies.
        per_multiprocessor = cuda.ceil_div(tiles(rows), device.multiprocessors)
        room = warps * _WARP_ROWS // rows
        all_turns = max(cuda.ceil_div(self.depth, 4 * lane_depth), 1)
        turns = max(cuda.next_power_of_two(room // per_multiprocessor + 1) // 2, 2)
        turns = min(turns, cuda.next_power_of_two(all_turns))
        staging = _Staging(rows, turns, vectors, lane_depth, lane_depth // size * block_bytes)
        while True:
            resident = max(min(per_multiprocessor, warps // staging.warps), 1)
            share = (device.shared_bytes + _RESERVED_BYTES) // resident - _RESERVED_BYTES
            useful = min(cuda.ceil_div(all_turns, staging.turns) + 1, most_stages)
            stages = max(min(share // staging.stage_bytes, useful), 2)
            fits = stages * staging.stage_bytes <= device.shared_bytes
            if fits and (staging.turns <= 2 or stages >= min(fewest_stages, useful)):
                return staging, stages
            if staging.turns > 1:
                staging = replace(staging, turns=staging.turns // 2)
            else:
                staging = replace(staging, rows=staging.rows // 2)
