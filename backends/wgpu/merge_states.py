"""Merging attention states."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div, power_of_two

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))

THREADS = 128


@backend.kernel("merge_states", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def merge_states(
    outputs: wgsl.Array, log_sums: wgsl.Array, *, out: tuple[wgsl.Array, wgsl.Array]
) -> None:
    states, tokens, heads, size = outputs.shape
    if (pieces := tokens * heads * ceil_div(size, 4)) == 0:
        return
    team = power_of_two(min(states // 2, BUSY_THREADS // pieces), at_most=32)
    SHADER.dispatch(
        ceil_div(pieces * team, THREADS),
        threads=THREADS,
        outputs=outputs,
        log_sums=log_sums,
        out=out[0],
        lse=out[1],
        team=team,
    )
