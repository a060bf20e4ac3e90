"""Attention with the whole matrix of scores in memory."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.softmax import alibi_bias, exponentials


def _decoded(data: kg.Array, block_format: str | None, scale: float | None) -> kg.Array:
    if block_format is None:
        return f32(data) if scale is None else f32(data) * scale
    size = {"q8_0": 34, "q4_0": 18}[block_format]
    blocks = np.ascontiguousarray(data).reshape(*data.shape[:-1], -1, size)
    codes = blocks[..., 2:].view(np.int8)
    if block_format == "q4_0":
        codes = np.concatenate([codes & 15, codes >> 4 & 15], axis=-1) - 8
    return f32(f32(blocks[..., :2].view(np.float16)) * codes).reshape(*data.shape[:-1], -1)


def hidden(lq: int, lk: int, causal: bool, window: int | None) -> kg.Array:
    behind = np.arange(lk - lq, lk)[:, None] - np.arange(lk)
    return np.asarray((causal & (behind < 0)) | (behind >= (window or lq + lk)))


@backend.kernel("attention", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2", "q8_0", "q4_0"])
@np.errstate(all="ignore")
def attention(
    q: kg.Array,
    k: kg.Array,
    v: kg.Array,
    *,
    scale: float,
    causal: bool,
    window: int | None,
    mask: kg.Array | None,
    alibi: kg.Array | None,
    softcap: float | None,
    sinks: kg.Array | None,
    q_scale: float | None,
    k_scale: float | None,
    v_scale: float | None,
    kv_format: str | None,
    return_lse: bool,
    out_dtype: str | None,
) -> kg.Array | tuple[kg.Array, kg.Array]:
    batch, heads, lq, _ = q.shape
    _, groups, lk, _ = k.shape
    queries = _decoded(q, None, q_scale).reshape(batch, groups, -1, q.shape[-1])
    scores = queries @ _decoded(k, kv_format, k_scale).swapaxes(-1, -2)
    scores = scores.reshape(batch, heads, lq, lk) * scale
    if softcap is not None:
        scores = softcap * np.tanh(scores / softcap)
    if alibi is not None:
        scores += alibi_bias(alibi, lq, lk)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + f32(mask)
    scores[..., hidden(lq, lk, causal, window)] = -np.inf

    sink = np.float32(-np.inf) if sinks is None else sinks[:, None, None]
    weights, top = exponentials(scores, f32(sink))
    total = weights.sum(-1, keepdims=True) + np.exp(sink - top)
    mixed = weights.reshape(batch, groups, -1, lk) @ _decoded(v, kv_format, v_scale)
    output = mixed.reshape(batch, heads, lq, -1) / np.where(total == 0, 1, total)
    result: kg.Array = output.astype(kg.DTYPES[out_dtype] if out_dtype else q.dtype)
    return (result, (top + np.log(total))[..., 0]) if return_lse else result
