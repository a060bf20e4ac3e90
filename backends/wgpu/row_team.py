"""Chooses the teams of row_team.wgsl: how many threads share a row."""

from typing import Any

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.sizes import ceil_div, power_of_two

WIDTH = 8  # elements in a load

_SMALLEST_WORKGROUP = 128
# Eight threads still read whole cache lines.
_SMALLEST_TEAM_WITH_SEVERAL_LOADS = 8


def dispatch(
    shader: wgsl.Shader,
    rows: int,
    loads: int,
    /,
    constants: dict[str, Any] | None = None,
    **arguments: Any,
) -> None:
    """Gives a team to each of `rows` rows, which take so many loads."""
    shared = wgsl.context()
    if shared.gpu:
        steps = power_of_two(loads // _SMALLEST_TEAM_WITH_SEVERAL_LOADS, at_most=4)
        team = power_of_two(ceil_div(loads, steps), at_most=shared.max_threads)
        threads = max(team, _SMALLEST_WORKGROUP)
    else:  # one short variant, since compiling is what costs on a CPU
        steps, threads = 1, 64
        team = power_of_two(loads, at_most=threads)
    shader.dispatch(
        ceil_div(rows, threads // team),
        threads=threads,
        constants={"STEPS": steps, **(constants or {})},
        rows=rows,
        team=team,
        **arguments,
    )


def over(shader: wgsl.Shader, array: wgsl.Array, /, **arguments: Any) -> None:
    """Gives a team to each row of `array`."""
    if array.size:
        columns = array.shape[-1]
        dispatch(shader, array.size // columns, ceil_div(columns, WIDTH), **arguments)
