"""Attention over dense K and V. attention_plans.py chooses the kernel."""

from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.attention_plans import attend
from kernelgauge.backends.cupy.attention_problem import Problem, Scoring


@backend.kernel(
    "attention",
    dtypes=["f32", "f16", "bf16", "e4m3", "e5m2", "q8_0", "q4_0"],
    precision=kg.Precision(math="fast"),
)
def attention(
    q: Any,
    k: Any,
    v: Any,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: Any = None,
    alibi: Any = None,
    softcap: float | None = None,
    sinks: Any = None,
    q_scale: float | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    kv_format: str | None = None,
    return_lse: bool = False,
    out_dtype: str | None = None,
    out: Any,
) -> None:
    out, lse = out if return_lse else (out, None)
    q, k, v, out = map(cuda.tensor, (q, k, v, out))
    q_scale, k_scale, v_scale = (1.0 if x is None else x for x in (q_scale, k_scale, v_scale))
    scale *= q_scale * k_scale
    scoring = Scoring(
        scale=scale, causal=causal, window=window, mask=mask, alibi=alibi, softcap=softcap
    )
    attend(
        Problem(
            q=q,
            k=k,
            v=v,
            out=out,
            lse=lse,
            scoring=scoring,
            sinks=sinks,
            kv_format=kv_format,
            v_scale=v_scale,
        )
    )
