"""Dispatches a shader that is written over elementwise.wgsl."""

from collections.abc import Sequence

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.sizes import ceil_div

THREADS = 256


def dispatch(
    shader: wgsl.Shader,
    out: wgsl.Array,
    *operands: wgsl.Array,
    variants: Sequence[str] = (),
    variant: str | None = None,
) -> None:
    """The one or two operands broadcast to `out`.

    Each of `variants` is a constant in capitals, and `params.variant` equals the chosen one. A
    uniform branch costs a memory-bound shader nothing, and saves compiling one for each.
    """
    if out.size == 0:
        return
    # Walking in the order of the output's memory makes one run of arrays that are permuted alike.
    order = sorted(range(out.ndim), key=lambda axis: -out.strides[axis])
    views = [each.broadcast_to(out.shape).permuted(*order) for each in (out, *operands)]
    out, a, *b = wgsl.merge_axes(*views)
    width = 8 if all(each.dtype in ("f16", "bf16", "e4m3", "e5m2") for each in views) else 4
    pieces = out.size // out.shape[-1] * ceil_div(out.shape[-1], width)
    shader.dispatch(
        ceil_div(pieces, THREADS),
        threads=THREADS,
        constants={"WIDTH": width, **{name.upper(): at for at, name in enumerate(variants)}},
        a=a,
        b=b[0] if b else None,
        out=out,
        variant=variants.index(variant) if variant else 0,
    )
