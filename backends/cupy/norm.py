"""Launches RMSNorm, LayerNorm and their gradients: norm.cu and norm_backward.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import row_team

_FORWARD = cuda.Module(Path(__file__).with_name("norm.cu"))
_BACKWARD = cuda.Module(Path(__file__).with_name("norm_backward.cu"))

# The gradient's threads take so many registers that a multiprocessor holds no more than this.
_RESIDENT_THREADS = 512
_STRIP = 8
_TEAMS_FOR_A_SMALL_BLOCK = 512


def forward(x: Any, weight: Any, bias: Any, eps: float, out: Any) -> None:
    """LayerNorm, or with no bias RMSNorm."""
    x, out = cuda.merge_axes(cuda.tensor(x), cuda.tensor(out), keep=1)
    if x.size == 0:
        return
    parameters = [cuda.tensor(array) for array in (weight, bias) if array is not None]
    plan = row_team.plan(x, out, *parameters, vectors=4)
    name = cuda.instance("norm_forward", x.dtype, plan.width, plan.vectors, bias is not None)
    team = plan.team
    _FORWARD.launch(
        name, team.blocks(plan.rows), team.threads, x, weight, bias, out, eps, team.size
    )


def backward(
    dy: Any, x: Any, weight: Any, eps: float, dx: Any, dweight: Any, dbias: Any = None
) -> None:
    """LayerNorm's gradients, or with no `dbias` RMSNorm's."""
    dy, x, dx = cuda.merge_axes(cuda.tensor(dy), cuda.tensor(x), cuda.tensor(dx), keep=1)
    plan = row_team.plan(x, dy, dx, cuda.tensor(weight), vectors=2, largest=_RESIDENT_THREADS)
    team, columns, gradients = plan.team, x.shape[-1], 1 if dbias is None else 2
    resident = cuda.properties().multiprocessors * (_RESIDENT_THREADS // team.threads)
    blocks = min(team.blocks(plan.rows), resident)
    teams = min(blocks * team.threads // team.size, plan.rows)
    sums = cuda.empty((gradients, teams, columns))

    name = cuda.instance("norm_backward", x.dtype, plan.width, plan.vectors, dbias is not None)
    _BACKWARD.launch(name, blocks, team.threads, dy, x, weight, dx, sums, eps, team.size)
    threads = 256 if teams <= _TEAMS_FOR_A_SMALL_BLOCK else row_team.LARGEST_BLOCK
    grid = (cuda.ceil_div(columns, _STRIP), gradients)
    _BACKWARD.launch(cuda.instance("add_teams", x.dtype), grid, threads, sums, dweight, dbias)
