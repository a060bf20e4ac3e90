"""Launches merge_states.cu, for the op of that name and to finish split-KV attention."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda

_MODULE = cuda.Module(Path(__file__).with_name("merge_states.cu"))

_WARP = 32
_BATCH = 4  # the states that a thread loads at once
# The threads of a block, and those on a multiprocessor from which teams stop growing.
_THREADS = (128, 512)


def merge(
    values: cuda.Tensor,
    logs: cuda.Tensor,
    states: int,
    steps: tuple[int, int],
    out: cuda.Tensor,
    lse: Any,
    *,
    early: bool = False,
) -> None:
    """Merges states that lie `steps` apart in `values` and `logs`, which index like the results."""
    columns = out.shape[-1]
    width = values.vector_width
    if not (values.is_aligned() and out.is_aligned()) or columns % width or steps[0] % width:
        width = 1
    is_pair = states in (1, 2) and width > 1
    rows, row_teams = out.size // columns, cuda.ceil_div(columns, 2 * width if is_pair else width)
    block, enough = _THREADS
    spare = cuda.ceil_div(cuda.properties().multiprocessors * enough, rows * row_teams)
    members = min(cuda.next_power_of_two(min(cuda.ceil_div(states, _BATCH), spare)), _WARP)
    team_bits = (_WARP // members).bit_length() - 1

    sums = [_as_column(array) for array in (logs, lse) if array is not None]
    values, out, logs, *wanted = cuda.merge_axes(values, out, *sums, keep=1)
    _MODULE.launch(
        cuda.instance("merge_states", values.dtype, out.dtype, width, is_pair),
        cuda.ceil_div(rows * row_teams * members, block),
        block,
        *(values, steps[0], logs, steps[1], states, team_bits, row_teams, rows),
        out,
        wanted[0] if wanted else None,
        early=early,
    )


def _as_column(array: Any) -> cuda.Tensor:
    tensor = cuda.tensor(array)
    return tensor.strided((*tensor.shape, 1), (*tensor.strides, 0))
