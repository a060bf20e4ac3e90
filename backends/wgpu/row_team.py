"""Chooses the teams of row_team.wgsl: how many threads share a row."""

from dataclasses import dataclass
from typing import Any

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.sizes import ceil_div, power_of_two

WIDTH = 8  # elements in a load

_SMALLEST_WORKGROUP, _UNALIGNED_WORKGROUP, _CPU_WORKGROUP = 128, 256, 64
# Eight threads still read whole cache lines.
_SMALLEST_TEAM_WITH_SEVERAL_LOADS = 8


@dataclass(frozen=True)
class Team:
    """size: its threads. steps: the loads of each in one turn of a loop. threads: a workgroup's."""

    size: int
    steps: int
    threads: int

    @classmethod
    def of(
        cls, loads: int, *, most_steps: int = 4, largest: int = 1024, aligned: bool = True
    ) -> "Team":
        """For rows that take so many loads."""
        shared = wgsl.context()
        # One short variant for a CPU, and for loads that are long to compile.
        if not (shared.gpu and aligned):
            threads = _UNALIGNED_WORKGROUP if shared.gpu else _CPU_WORKGROUP
            return cls(power_of_two(loads, at_most=threads), 1, threads)
        steps = power_of_two(loads // _SMALLEST_TEAM_WITH_SEVERAL_LOADS, at_most=most_steps)
        size = power_of_two(ceil_div(loads, steps), at_most=min(largest, shared.max_threads))
        return cls(size, steps, max(size, _SMALLEST_WORKGROUP))

    def dispatch(
        self,
        shader: wgsl.Shader,
        teams: int,
        /,
        constants: dict[str, Any] | None = None,
        **arguments: Any,
    ) -> None:
        shader.dispatch(
            ceil_div(teams, self.threads // self.size),
            threads=self.threads,
            constants={"STEPS": self.steps, **(constants or {})},
            rows=teams,
            team=self.size,
            **arguments,
        )


def are_aligned(*arrays: wgsl.Array | None) -> bool:
    return all(array.is_aligned(WIDTH) for array in arrays if array)


def over(shader: wgsl.Shader, array: wgsl.Array, /, **arguments: Any) -> None:
    """Gives a team to each row of `array`."""
    if array.size:
        columns = array.shape[-1]
        Team.of(ceil_div(columns, WIDTH)).dispatch(shader, array.size // columns, **arguments)
