"""Dispatches RMSNorm, LayerNorm and their gradients."""

from pathlib import Path
from typing import Any

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import row_team
from kernelgauge.backends.wgpu.rowsum import sum_rows
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div

FORWARD = wgsl.Shader(Path(__file__).with_name("norm.wgsl"))
BACKWARD = wgsl.Shader(Path(__file__).with_name("norm_backward.wgsl"))
PARAMETERS = wgsl.Shader(Path(__file__).with_name("norm_parameters.wgsl"))

_THREADS = 128
_FEWEST_ROWS_IN_A_STRIP = 16


def forward(
    x: wgsl.Array, weight: wgsl.Array, bias: wgsl.Array | None, eps: float, out: wgsl.Array
) -> None:
    """LayerNorm, or with no bias RMSNorm."""
    constants = {"CENTRED": bias is not None}
    row_team.over(
        FORWARD, x, constants=constants, x=x, weight=weight, bias=bias, out=out, eps=float(eps)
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
    rows = x.size // columns
    shared: dict[str, Any] = {"dy": dy, "x": x, "saved": wgsl.empty((rows, 2))}
    constants = {"CENTRED": dbias is not None}
    row_team.over(BACKWARD, x, constants=constants, **shared, weight=weight, dx=dx, eps=float(eps))

    loads = ceil_div(columns, 4)
    strips = min(ceil_div(rows, _FEWEST_ROWS_IN_A_STRIP), ceil_div(2 * BUSY_THREADS, loads))
    weight_parts = wgsl.empty((columns, strips))
    bias_parts = dbias and wgsl.empty((columns, strips))
    groups = ceil_div(strips * loads, _THREADS)
    PARAMETERS.dispatch(
        groups, threads=_THREADS, **shared, dweight=weight_parts, dbias=bias_parts, rows=rows
    )
    sum_rows(weight_parts, dweight)
    if dbias and bias_parts:
        sum_rows(bias_parts, dbias)
