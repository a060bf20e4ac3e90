"""Row sums, which also finish the gradient norm."""

from dataclasses import replace
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, row_team
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))

_LOADS_IN_A_CHUNK = 2048


def sum_rows(x: wgsl.Array, out: wgsl.Array, *, root: bool = False) -> None:
    """`out` has x's leading axes. With `root` it gets the sums' square roots."""
    width = 16 if x.itemsize == 1 else row_team.WIDTH
    loads = ceil_div(x.shape[-1], width)
    chunks = max(ceil_div(loads, _LOADS_IN_A_CHUNK), 1)
    loads = ceil_div(loads, chunks)
    if chunks == 1:
        sums = replace(out, shape=(*out.shape, 1), strides=(*out.strides, 0))
    else:
        sums = wgsl.empty((*out.shape, chunks))
    row_team.Team.of(loads).dispatch(
        SHADER,
        sums.size,
        {"WIDTH": width},
        x=x,
        out=sums,
        length=loads * width,
        root=root and chunks == 1,
    )
    if chunks > 1:
        sum_rows(sums, out, root=root)


@backend.kernel("rowsum", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"], precision=PRECISION)
def rowsum(x: wgsl.Array, *, out: wgsl.Array) -> None:
    sum_rows(x, out)
