"""Dispatches RMSNorm, LayerNorm and their gradients."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import row_team
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div

FORWARD = wgsl.Shader(Path(__file__).with_name("norm.wgsl"))
BACKWARD = wgsl.Shader(Path(__file__).with_name("norm_backward.wgsl"))
PARAMETERS = wgsl.Shader(Path(__file__).with_name("norm_parameters.wgsl"))

_CPU_THREADS, _CPU_ADDERS = 1 << 14, 8


def forward(
    x: wgsl.Array, weight: wgsl.Array, bias: wgsl.Array | None, eps: float, out: wgsl.Array
) -> None:
    """LayerNorm, or with no bias RMSNorm."""
    if x.size == 0:
        return
    loads = ceil_div(x.shape[-1], row_team.WIDTH)
    aligned = row_team.are_aligned(x, weight, bias, out)
    team = row_team.Team.of(loads, aligned=aligned)
    held = wgsl.context().gpu and aligned and loads <= team.size * team.steps
    team.dispatch(
        FORWARD,
        x.size // x.shape[-1],
        {"CENTRED": bias is not None, "HELD": held},
        x=x,
        weight=weight,
        bias=bias,
        out=out,
        eps=float(eps),
    )


def backward(
    dy: wgsl.Array,
    x: wgsl.Array,
    weight: wgsl.Array,
    eps: float,
    dx: wgsl.Array,
    dweight: wgsl.Array,
    dbias: wgsl.Array | None = None,
) -> None:
    """LayerNorm's gradients, or with no `dbias` RMSNorm's."""
    columns = x.shape[-1]
    loads = ceil_div(columns, row_team.WIDTH)
    # The sums take so many registers that neither a thread nor a workgroup can be any larger.
    aligned = row_team.are_aligned(dy, x, weight, dx)
    team = row_team.Team.of(loads, most_steps=2, largest=512, aligned=aligned)
    # More teams would fill the GPU no better, and each adds a row to the workspace.
    threads = 3 * BUSY_THREADS // 2 if wgsl.context().gpu else _CPU_THREADS
    teams = min(x.size // columns, threads // team.size)
    weight_parts = wgsl.empty((teams, columns))
    bias_parts = dbias and wgsl.empty((teams, columns))
    team.dispatch(
        BACKWARD,
        teams,
        {"CENTRED": dbias is not None, "HELD": loads <= team.size * team.steps},
        dy=dy,
        x=x,
        weight=weight,
        dx=dx,
        dweight=weight_parts,
        dbias=bias_parts,
        eps=float(eps),
    )
    threads = 256 if wgsl.context().gpu else _CPU_ADDERS
    for parts, out in ((weight_parts, dweight), (bias_parts, dbias)):
        if out:
            PARAMETERS.dispatch(loads, threads=threads, parts=parts, out=out)
