"""Matrix multiplication: choosing between the mat-vec and the tiled shader, and splitting K."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div, power_of_two

FOLDER = Path(__file__).parent
VECTOR = wgsl.Shader(FOLDER / "matmul_vector.wgsl")
MATRIX = wgsl.Shader(FOLDER / "matmul.wgsl")
SUM = wgsl.Shader(FOLDER / "matmul_sum.wgsl")
PACK = wgsl.Shader(FOLDER / "matmul_pack.wgsl")

COLUMNS_AT_ONCE = 8  # the vectors whose sums fit a thread's registers
CPU_THREADS = 16
# For four vectors or more: a team's quads of rows, the threads of a workgroup, and those in all.
_MANY_VECTORS = (2, 128, 65536)
WIDTH = 8  # elements in a mat-vec load
TILE_DEPTH = 16
# Terms that one thread may add up. Eight of them cost up to 91 loop iterations when every load is
# gathered, and lavapipe allows a thread 65535.
LONGEST_RUN = 4096


@dataclass(frozen=True)
class Tiling:
    """The sizes of matmul_tile.wgsl: a square of `side` threads, each with `span` x `span` 4x4s."""

    side: int
    span: int

    @classmethod
    def of(cls, rows: int, columns: int) -> "Tiling":
        if not wgsl.context().gpu:
            return cls(8, 1)
        shorter = min(rows, columns)
        return cls(16, 2) if shorter > 256 else cls(16, 1) if shorter > 32 else cls(8, 1)

    @property
    def threads(self) -> int:
        return self.side**2

    @property
    def constants(self) -> dict[str, int]:
        return {"SIDE": self.side, "SPAN": self.span, "DEPTH": TILE_DEPTH}

    def tiles(self, rows: int, columns: int) -> tuple[int, int]:
        size = 4 * self.side * self.span
        return ceil_div(rows, size), ceil_div(columns, size)


@backend.kernel("matmul", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def matmul(
    a: wgsl.Array,
    b: wgsl.Array,
    *,
    grouped: bool = False,
    out_dtype: str | None = None,
    out: wgsl.Array,
) -> None:
    if out.size == 0:
        return
    a, b, out = a.padded(), b.padded(), out.padded()
    ratio = b.shape[1] // a.shape[1] if grouped else 1
    if out.shape[3] <= most_vectors():
        _times_vectors(a, b.transposed(), (ratio, 1), out)
    elif out.shape[2] <= most_vectors():
        _times_vectors(b.transposed(), a, (1, ratio), out.transposed())
    else:
        _times_matrix(a, b.transposed(), ratio, out)


def most_vectors() -> int:
    """The widest product that is taken as vectors. A GPU's tiles would be mostly padding."""
    return COLUMNS_AT_ONCE * (2 if wgsl.context().gpu else 1)


def _along_k(array: wgsl.Array) -> bool:
    """Whether an operand, as [.., rows, K], is better read along K than along its rows."""
    across, along = array.strides[2:]
    return along == 1 or across != 1


def _times_vectors(a: wgsl.Array, b: wgsl.Array, ratios: tuple[int, int], out: wgsl.Array) -> None:
    """a is [.., M, K] and b [.., N, K]. Each of their entries serves `ratios` entries of out."""
    gpu = wgsl.context().gpu
    *batch, rows, columns = out.shape
    depth = a.shape[3]
    along_k = _along_k(a)
    if rows >= 256 and depth % WIDTH == 0 and depth and not b.is_aligned(WIDTH):
        b = _packed(b)
    a = a if along_k else a.transposed()
    # One width is compiled and repeated for a CPU, and for loads that are long to compile.
    columns_each, quads, threads, busy_threads = 2, 1, 256 if gpu else CPU_THREADS, BUSY_THREADS
    if gpu and a.is_aligned(WIDTH) and b.is_aligned(WIDTH):
        columns_each = ceil_div(columns, ceil_div(columns, COLUMNS_AT_ONCE))
    if not along_k:
        quads = 2
    elif columns_each >= 4:
        quads, threads, busy_threads = _MANY_VECTORS
    work = (math.prod(batch), ceil_div(rows, 4 * quads), ceil_div(columns, columns_each))
    teams = math.prod(work)
    # Threads that a team could use: enough to fill the device, with two loads or more for each.
    wanted = min(max(ceil_div(busy_threads, teams), 32), ceil_div(depth, 2 * WIDTH))
    # Across rows a team stays narrow, so that a subgroup's loads are still adjacent in memory.
    team = power_of_two(wanted, at_most=threads if along_k else 8)
    splits = max(wanted // team // 2 if gpu else 1, ceil_div(depth, LONGEST_RUN * team), 1)
    with _split(out, splits) as target:
        VECTOR.dispatch(
            ceil_div(teams * splits, threads // team),
            threads=threads,
            constants={"ALONG_K": along_k, "QUADS": quads, "COLUMNS": columns_each},
            a=a,
            b=b,
            out=target,
            work=(batch[0] * splits, batch[1], *work[1:]),
            outer=batch[0],
            ratios=ratios,
            team=team,
            run=ceil_div(depth, splits * WIDTH) * WIDTH,
        )


def _times_matrix(a: wgsl.Array, b: wgsl.Array, ratio: int, out: wgsl.Array) -> None:
    *batch, rows, columns = out.shape
    depth = a.shape[3]
    tiling = Tiling.of(rows, columns)
    tiles = tiling.tiles(rows, columns)
    groups = math.prod((*batch, *tiles))
    to_fill = min(BUSY_THREADS // (groups * tiling.threads), depth // 256)
    splits = max(to_fill if wgsl.context().gpu else 1, ceil_div(depth, LONGEST_RUN), 1)
    with _split(out, splits) as target:
        MATRIX.dispatch(
            groups * splits,
            threads=tiling.threads,
            constants=tiling.constants,
            a=a if _along_k(a) else a.transposed(),
            b=b if _along_k(b) else b.transposed(),
            out=target,
            a_along_k=_along_k(a),
            b_along_k=_along_k(b),
            work=(batch[0] * splits, batch[1], *tiles),
            outer=batch[0],
            ratio=ratio,
            depth=depth,
            run=ceil_div(depth, splits * TILE_DEPTH) * TILE_DEPTH,
        )


@contextmanager
def _split(out: wgsl.Array, splits: int) -> Iterator[wgsl.Array]:
    """Where to write: `out`, or one f32 copy for each split of K, stacked and then summed."""
    if splits == 1:
        yield out
        return
    partials = wgsl.empty((splits * out.shape[0], *out.shape[1:]))
    yield partials
    team = power_of_two(splits // 4, at_most=32)
    SUM.dispatch(ceil_div(out.size * team, 64), threads=64, partials=partials, out=out, team=team)


def _packed(b: wgsl.Array) -> wgsl.Array:
    """The few vectors with K contiguous. Every team reads them, so one copy pays for itself."""
    packed = wgsl.empty(b.shape, b.dtype)
    PACK.dispatch(ceil_div(b.size // WIDTH, 64), threads=64, b=b, out=packed)
    return packed
