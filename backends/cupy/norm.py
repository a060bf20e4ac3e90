"""Launches RMSNorm, LayerNorm and their gradients."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import row_team

_FORWARD = cuda.Module(Path(__file__).with_name("norm.cu"))
_BACKWARD = cuda.Module(Path(__file__).with_name("norm_backward.cu"))
_STAGED = cuda.Module(Path(__file__).with_name("norm_backward_staged.cu"))

# LayerNorm has two sums across a team to pay for, so its threads hold more than RMSNorm's four.
_CENTRED_VECTORS = 6
# The threads whose registers a multiprocessor has room for, by the vectors that each one holds.
_RESIDENT_THREADS = {0: 512, 2: 512, 3: 384}
# The rows that a team fetches ahead, and the vectors that a thread may hold. The first wins a tie.
_STAGING = (3, (2, 3))
_STRIP = 8
_SUMS_FOR_A_SMALL_BLOCK = 512


def forward(x: Any, weight: Any, bias: Any, eps: float, out: Any) -> None:
    """LayerNorm, or with no bias RMSNorm."""
    x, out = cuda.merge_axes(cuda.tensor(x), cuda.tensor(out), keep=1)
    if x.size == 0:
        return
    parameters = [cuda.tensor(array) for array in (weight, bias) if array is not None]
    plan = row_team.plan(x, out, *parameters, vectors=4 if bias is None else _CENTRED_VECTORS)
    name = cuda.instance("norm_forward", x.dtype, plan.width, plan.vectors, bias is not None)
    team = plan.team
    _FORWARD.launch(
        name, team.blocks(plan.rows), team.threads, x, weight, bias, out, eps, team.size
    )


@dataclass(frozen=True)
class _Division:
    """How a row is divided. With no vectors, its team does not hold it."""

    team: row_team.Team
    vectors: int

    @property
    def resident_blocks(self) -> int:
        """On one multiprocessor."""
        return _RESIDENT_THREADS[self.vectors] // self.team.threads

    @property
    def resident_rows(self) -> int:
        return self.resident_blocks * self.team.threads // self.team.size


def _divide(loads: int, is_aligned: bool) -> _Division:
    """The division that has the most rows under way."""
    held = [
        _Division(row_team.Team.of(cuda.ceil_div(loads, vectors)), vectors)
        for vectors in _STAGING[1]
        if is_aligned and loads <= vectors * _RESIDENT_THREADS[vectors]
    ]
    unheld = _Division(row_team.Team.of(cuda.ceil_div(loads, 4), _RESIDENT_THREADS[0]), 0)
    return max(held, key=lambda division: division.resident_rows, default=unheld)


def backward(
    dy: Any, x: Any, weight: Any, eps: float, dx: Any, dweight: Any, dbias: Any = None
) -> None:
    """LayerNorm's gradients, or with no `dbias` RMSNorm's."""
    dy, x, dx = cuda.merge_axes(cuda.tensor(dy), cuda.tensor(x), cuda.tensor(dx), keep=1)
    device, centred, columns = cuda.properties(), dbias is not None, x.shape[-1]
    rows, width = x.size // columns, row_team.vector_width(x, dy, dx, cuda.tensor(weight))
    division = _divide(columns // width, width > 1)
    team, vectors = division.team, division.vectors
    blocks = min(team.blocks(rows), device.multiprocessors * division.resident_blocks)

    if vectors:
        stage = 2 * vectors * width * x.itemsize  # a thread's bytes
        room = device.shared_bytes * 3 // 4  # each block needs some besides
        stages = min(_STAGING[0], room // (_RESIDENT_THREADS[vectors] * stage))
        module, parts, shared = _STAGED, blocks, team.threads * stages * stage
        name = cuda.instance("norm_backward_staged", x.dtype, vectors, stages, centred)
    else:
        module, parts, shared = _BACKWARD, min(blocks * team.threads // team.size, rows), 0
        name = cuda.instance("norm_backward", x.dtype, width, centred)
    sums = cuda.empty((1 + centred, parts, columns))
    arguments = (dy, x, weight, dx, sums, eps, team.size)
    module.launch(name, blocks, team.threads, *arguments, shared=shared)

    grid = (cuda.ceil_div(columns, _STRIP), 1 + centred)
    threads = 256 if parts <= _SUMS_FOR_A_SMALL_BLOCK else row_team.LARGEST_BLOCK
    _BACKWARD.launch(cuda.instance("add_teams", x.dtype), grid, threads, sums, dweight, dbias)
