"""The gradients of attention, with the whole matrix of probabilities in memory."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.attention import hidden
from kernelgauge.backends.numpy.softmax import exponentials


@backend.kernel("attention_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def attention_backward(
    dy: kg.Array,
    q: kg.Array,
    k: kg.Array,
    v: kg.Array,
    *,
    scale: float,
    causal: bool,
    window: int | None,
    mask: kg.Array | None,
    out: tuple[kg.Array, kg.Array, kg.Array],
) -> None:
    (batch, heads, lq, _), (_, groups, lk, _) = q.shape, k.shape
    dy, q = (f32(array).reshape(batch, groups, -1, array.shape[-1]) for array in (dy, q))
    scores = (q @ f32(k).mT).reshape(batch, heads, lq, lk) * scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + f32(mask)
    scores[..., hidden(lq, lk, causal, window)] = -np.inf
    weights, _ = exponentials(scores.reshape(batch, groups, -1, lk))
    total = weights.sum(-1, keepdims=True)
    p = weights / np.where(total == 0, 1, total)
    dp = dy @ f32(v).mT
    ds = p * (dp - (p * dp).sum(-1, keepdims=True)) * scale
    for result, gradient in zip(out, (ds @ f32(k), ds.mT @ q, p.mT @ dy), strict=True):
        result[...] = gradient.reshape(result.shape)
