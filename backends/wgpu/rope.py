"""Rotary position embedding: cutting a head into the views that the shader pairs up."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 128
WIDTH = 8  # pairs that a thread rotates, or elements that it copies


@backend.kernel("rope", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def rope(
    x: wgsl.Array, cos: wgsl.Array, sin: wgsl.Array, *, interleaved: bool, out: wgsl.Array
) -> None:
    batch, heads, length, size = x.shape
    pairs = cos.shape[-1]
    low = (0, 2 * pairs) if interleaved else (0, pairs)
    high = low if interleaved else (pairs, 2 * pairs)
    copied = 0 if out == x else size - 2 * pairs
    pieces = ceil_div(pairs, WIDTH) + ceil_div(copied, WIDTH)
    heads_each = 4 if wgsl.context().gpu and heads * length >= 1024 else 1
    shape = (batch, ceil_div(heads, heads_each), length, pieces)
    SHADER.dispatch(
        ceil_div(shape[0] * shape[1] * length * pieces, THREADS),
        threads=THREADS,
        constants={"HEADS": heads_each},
        low=x.sliced(-1, *low),
        high=x.sliced(-1, *high),
        rest=x.sliced(-1, 2 * pairs) if copied else None,
        cosines=cos,
        sines=sin,
        out_low=out.sliced(-1, *low),
        out_high=out.sliced(-1, *high),
        out_rest=out.sliced(-1, 2 * pairs) if copied else None,
        work=shape,
        interleaved=interleaved,
    )
