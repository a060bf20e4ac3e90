"""Causal attention over a cache whose keys and values lie in pages."""

import numpy as np

from kernelgauge.references.approx import Approx, given, joined
from kernelgauge.references.attention import attend, logits
from kernelgauge.references.expected import Expected, Reference, rounded
from kernelgauge.references.formats import Array, dtype_name


def paged_attention(
    q: Array,
    k_pages: Array,
    v_pages: Array,
    page_table: Array,
    lengths: Array,
    *,
    scale: float,
    window: int | None = None,
    alibi: Array | None = None,
    softcap: float | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    return_lse: bool = False,
) -> Reference:
    """Causal `attention` for q `[B,Hq,Lq,Dk]`, over pools of P pages of S slots each.

    k_pages is `[P,Hkv,S,Dk]` and v_pages is `[P,Hkv,S,Dv]`. Sequence b has `lengths[b]` keys (i32
    `[B]`), and its key j is in slot `j % S` of page `page_table[b, j // S]` (i32 `[B,N]`). Its
    queries are its last Lq positions, so Lq = 1 is decoding. A row that sees no key is zero.

    Unused slots and pages may hold anything, NaN included, and the table's unused entries need not
    be page numbers. The options are those of `attention`.
    """
    dtype, queries, slots = dtype_name(q.dtype), q.shape[2], k_pages.shape[2]

    def gathered(pages: Array, factor: float | None, members: Array, length: int) -> Approx:
        entry, slot = np.divmod(np.arange(length), slots)
        dense = given(pages[page_table[members][:, entry], :, slot].swapaxes(1, 2))
        return dense if factor is None else dense * factor

    # Sequences of one length are one dense batch.
    groups = {int(length): np.flatnonzero(lengths == length) for length in np.unique(lengths)}
    results = []
    for length, members in groups.items():
        keys = gathered(k_pages, k_scale, members, length)
        positions = np.arange(length - queries, length)
        scores = logits(
            *(q[members], keys, positions, dtype),
            scale=scale,
            causal=True,
            window=window,
            alibi=alibi,
            softcap=softcap,
        )
        results.append(attend(scores, gathered(v_pages, v_scale, members, length), dtype))

    order = np.argsort(np.concatenate(list(groups.values())))
    output, log_sum = (joined(np.concatenate, *part)[order] for part in zip(*results, strict=True))
    result = rounded(output, dtype)
    return {"out": result, "lse": Expected(log_sum, "f32")} if return_lse else result
