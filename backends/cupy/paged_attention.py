"""Attention over a paged cache. The dense kernels look up each key's page as they fetch it."""

from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.attention_plans import attend
from kernelgauge.backends.cupy.attention_problem import Problem, Scoring


@backend.kernel(
    "paged_attention",
    dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"],
    precision=kg.Precision(math="fast"),
)
def paged_attention(
    q: Any,
    k_pages: Any,
    v_pages: Any,
    page_table: Any,
    lengths: Any,
    *,
    scale: float,
    window: int | None = None,
    alibi: Any = None,
    softcap: float | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    return_lse: bool = False,
    out: Any,
) -> None:
    out, lse = out if return_lse else (out, None)
    scale *= 1.0 if k_scale is None else k_scale
    attend(
        Problem(
            q=cuda.tensor(q),
            k=cuda.tensor(k_pages),
            v=cuda.tensor(v_pages),
            out=cuda.tensor(out),
            lse=lse,
            scoring=Scoring(scale=scale, causal=True, window=window, alibi=alibi, softcap=softcap),
            page_table=page_table,
            lengths=lengths,
            v_scale=1.0 if v_scale is None else v_scale,
        )
    )
