"""Attention over a paged cache."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.attention_split import Keys, Scoring, attend

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel(
    "paged_attention", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"], precision=PRECISION
)
def paged_attention(
    q: wgsl.Array,
    k_pages: wgsl.Array,
    v_pages: wgsl.Array,
    page_table: wgsl.Array,
    lengths: wgsl.Array,
    *,
    scale: float,
    window: int | None = None,
    alibi: wgsl.Array | None = None,
    softcap: float | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    return_lse: bool = False,
    out: wgsl.Array | tuple[wgsl.Array, wgsl.Array],
) -> None:
    scale *= 1.0 if k_scale is None else k_scale
    scoring = Scoring(scale, causal=True, window=window, alibi=alibi, softcap=softcap)
    _, heads, slots, _ = k_pages.shape
    keys = Keys(k_pages, v_pages, heads, longest=page_table.shape[1] * slots, v_scale=v_scale)
    output, lse = out if isinstance(out, tuple) else (out, None)
    attend(SHADER, q, keys, scoring, output, lse, page_table=page_table, lengths=lengths)
