"""Attention over dense K and V."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.attention_split import Keys, Scoring, attend

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
DTYPES = ["f32", "f16", "bf16", "e4m3", "e5m2", "q8_0", "q4_0", "u8"]


@backend.kernel("attention", dtypes=DTYPES, precision=PRECISION)
def attention(
    q: wgsl.Array,
    k: wgsl.Array,
    v: wgsl.Array,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: wgsl.Array | None = None,
    alibi: wgsl.Array | None = None,
    softcap: float | None = None,
    sinks: wgsl.Array | None = None,
    q_scale: float | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    kv_format: str | None = None,
    return_lse: bool = False,
    out_dtype: str | None = None,
    out: wgsl.Array | tuple[wgsl.Array, wgsl.Array],
) -> None:
    for factor in (q_scale, k_scale):
        scale *= 1.0 if factor is None else factor
    scoring = Scoring(scale, causal, window, mask, alibi, softcap, sinks)
    keys = Keys(k, v, heads=k.shape[1], longest=k.shape[2], v_scale=v_scale, blocks=kv_format)
    output, lse = out if isinstance(out, tuple) else (out, None)
    attend(SHADER, q, keys, scoring, output, lse)
