"""Paged attention: sequences of one length are gathered into a dense batch."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend
from kernelgauge.backends.numpy.attention import attention


@backend.kernel("paged_attention", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"])
def paged_attention(
    q: kg.Array,
    k_pages: kg.Array,
    v_pages: kg.Array,
    page_table: kg.Array,
    lengths: kg.Array,
    *,
    scale: float,
    window: int | None,
    alibi: kg.Array | None,
    softcap: float | None,
    k_scale: float | None,
    v_scale: float | None,
    return_lse: bool,
) -> kg.Array | tuple[kg.Array, kg.Array]:
    output = np.zeros((*q.shape[:3], v_pages.shape[3]), q.dtype)
    lse = np.full(q.shape[:3], -np.inf, np.float32)
    for length in np.unique(lengths[lengths > 0]):
        members = lengths == length
        entry, slot = np.divmod(np.arange(length), k_pages.shape[2])
        pages = page_table[members][:, entry]
        output[members], lse[members] = attention(
            q[members],
            *(pool[pages, :, slot].swapaxes(1, 2) for pool in (k_pages, v_pages)),
            scale=scale,
            causal=True,
            window=window,
            mask=None,
            alibi=alibi,
            softcap=softcap,
            sinks=None,
            q_scale=None,
            k_scale=k_scale,
            v_scale=v_scale,
            kv_format=None,
            return_lse=True,
            out_dtype=None,
        )
    return (output, lse) if return_lse else output
