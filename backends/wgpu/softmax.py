"""Softmax: choosing how many threads share a row."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.sizes import ceil_div, power_of_two

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
WIDTH = 8  # elements in a load


@backend.kernel("softmax", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def softmax(
    x: wgsl.Array,
    *,
    scale: float,
    mask: wgsl.Array | None = None,
    alibi: wgsl.Array | None = None,
    out: wgsl.Array,
) -> None:
    if x.size == 0:
        return
    columns = x.shape[-1]
    rows = x.size // columns
    loads = ceil_div(columns, WIDTH)
    threads, steps = _workgroup(loads)
    team = power_of_two(ceil_div(loads, steps), at_most=threads)
    segments = ceil_div(loads, team * steps)
    partials = wgsl.empty((rows * segments if segments > 1 else 1, 2))
    for measuring in (True, False) if segments > 1 else (False,):
        SHADER.dispatch(
            ceil_div(rows * segments, threads // team),
            threads=threads,
            constants={"STEPS": steps},
            x=x,
            mask=mask and mask.broadcast_to(x.shape),
            # A slope of zero costs less than another variant to compile.
            alibi=alibi or wgsl.empty((1,)),
            partials=partials,
            out=out,
            scale=float(scale),
            rows=rows,
            team=team,
            segments=segments,
            measuring=measuring,
        )


def _workgroup(loads: int) -> tuple[int, int]:
    """The threads of a workgroup, and the loads that each keeps in registers."""
    shared = wgsl.context()
    if not shared.gpu:
        return 256, 1  # one short variant, since compiling is what costs on a CPU
    # Eight threads still read whole cache lines, and each thread's set-up is paid for less often.
    steps = power_of_two(loads // 8, at_most=4)
    threads = max(power_of_two(ceil_div(loads, steps), at_most=shared.max_threads), 128)
    return (threads if threads * steps >= loads else 256), steps
