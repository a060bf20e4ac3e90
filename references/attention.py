"""Scaled dot-product attention, and the pieces that its paged and backward forms share."""

from typing import Any

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given, joined, where
from kernelgauge.references.blocks import decode
from kernelgauge.references.elementary import tanh
from kernelgauge.references.expected import Expected, Reference, rounded
from kernelgauge.references.formats import FLOATS, Array, dtype_name, wide
from kernelgauge.references.precision import Precision
from kernelgauge.references.softmax import Distribution, alibi_bias
from kernelgauge.references.sums import NOISE, product, scattered


def attention(
    q: Array,
    k: Array,
    v: Array,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: Array | None = None,
    alibi: Array | None = None,
    softcap: float | None = None,
    sinks: Array | None = None,
    q_scale: float | None = None,
    k_scale: float | None = None,
    v_scale: float | None = None,
    kv_format: str | None = None,
    return_lse: bool = False,
    out_dtype: str | None = None,
) -> Reference:
    """`softmax(scale * q @ kᵀ) @ v` for q `[B,Hq,Lq,Dk]`, k `[B,Hkv,Lk,Dk]`, v `[B,Hkv,Lk,Dv]`.

    Head h reads KV head `h // (Hq/Hkv)`. Query i sits at position `p = i + Lk - Lq`. `causal`
    hides keys `j > p`, and `window=w` hides `j <= p - w`. The order is: scale,
    `softcap * tanh(s / softcap)`, add `alibi[h] * (j - p)`, mask. `mask` is additive, or boolean
    with True visible, and broadcasts to `[B,Hq,Lq,Lk]`. A row that sees no key is zero.

    `sinks` (f32 `[Hq]`) is one more logit in each row's denominator. `q_scale`, `k_scale` and
    `v_scale` multiply fp8 operands. With `kv_format` ("q8_0" or "q4_0"), k and v are u8 arrays of
    blocks along their last axis. The result has q's dtype, or `out_dtype`. `return_lse` adds a
    second result, f32 `[B,Hq,Lq]`: the natural logarithm of the denominator, sink included.
    """
    return attention_at(np.arange(q.shape[2]) + k.shape[2] - q.shape[2], **locals())


def attention_at(positions: Array, q: Array, k: Array, v: Array, **options: Any) -> Reference:
    """`attention` for queries at any positions, so that a few rows can stand for a large case."""
    dtype = dtype_name(q.dtype)
    if options["kv_format"]:
        k, v = (decode(blocks, options["kv_format"]) for blocks in (k, v))
    queries, keys, values = (
        given(array) if factor is None else given(array) * factor
        for array, factor in (
            (q, options["q_scale"]),
            (k, options["k_scale"]),
            (v, options["v_scale"]),
        )
    )
    names = ("scale", "causal", "window", "mask", "alibi", "softcap")
    scores = logits(queries, keys, positions, dtype, **{name: options[name] for name in names})
    output, log_sum = attend(scores, values, dtype, sinks=options["sinks"])
    result = rounded(output, options["out_dtype"] or dtype)
    return {"out": result, "lse": Expected(log_sum, "f32")} if options["return_lse"] else result


def by_group(x: Approx, groups: int) -> Approx:
    """`[B,H,L,D]` as `[B,groups,H/groups*L,D]`: the heads that share a KV head become rows."""
    batch, heads, length, size = x.value.shape
    return x.rearranged(lambda a: a.reshape(batch, groups, heads // groups * length, size))


def by_head(x: Approx, heads: int) -> Approx:
    """The inverse of `by_group`."""
    batch, groups, rows, size = x.value.shape
    return x.rearranged(lambda a: a.reshape(batch, heads, rows * groups // heads, size))


def logits(
    q: Operand,
    k: Operand,
    positions: Array,
    dtype: str,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: Array | None = None,
    alibi: Array | None = None,
    softcap: float | None = None,
) -> Approx:
    """What goes into the softmax, as `[B,Hq,Lq,Lk]`, with -inf for a hidden key."""
    queries, keys = given(q), given(k)
    heads, (_, groups, length, _) = queries.value.shape[1], keys.value.shape
    # The scale goes on q, since a kernel may put it there, and then no sum of integers is exact.
    dots = product(
        by_group(queries * scale, groups),
        keys.rearranged(lambda array: array.swapaxes(-1, -2)),
        tensor_cores=dtype != "f32",
    )
    scores = by_head(dots, heads)
    if softcap is not None:
        # Made from exp, as 1 - 2 / (exp(2x) + 1), tanh errs by a few steps of 1 even near zero.
        scores = tanh(scores / softcap).widened(lambda precision: 4 * precision.step) * softcap
    if alibi is not None:
        scores = scores + alibi_bias(alibi, positions, length)
    if mask is not None:
        scores = where(mask, scores, -np.inf) if mask.dtype == np.bool_ else scores + mask
    behind = positions[:, None] - np.arange(length)
    if causal:
        scores = where(behind >= 0, scores, -np.inf)
    if window is not None:
        scores = where(behind < window, scores, -np.inf)
    return scores


def attend(
    scores: Approx, v: Operand, dtype: str, *, sinks: Array | None = None
) -> tuple[Approx, Approx]:
    """`softmax(scores) @ v` and the log-sum-exp, with probabilities rounded to `dtype`."""
    values = given(v)
    batch, heads, rows, length = scores.value.shape
    groups = values.value.shape[1]
    if sinks is not None:
        column = np.broadcast_to(sinks[:, None, None], (batch, heads, rows, 1))
        scores = joined(lambda parts: np.concatenate(parts, axis=-1), scores, column)
    distribution = Distribution(scores)
    weights = by_group(distribution.weights[..., :length], groups)
    mixed = product(weights, values, tensor_cores=dtype != "f32")
    if dtype != "f32":
        narrowing = _probability_rounding(weights.value, values.value, mixed.value, dtype)
        mixed = mixed.widened(lambda _: narrowing)
    largest = np.abs(values.value).max(-2, keepdims=True, initial=0.0)
    output = mixed * by_group(distribution.divisor, groups)

    def error(precision: Precision) -> Array:
        # However wrong its weights, an average stays within the range of what it averages.
        return np.asarray(np.minimum(output.error(precision), 2 * largest))

    return by_head(Approx(output.value, error), heads), distribution.log_sum[..., 0]


def _probability_rounding(p: Array, v: Array, output: Array, dtype: str) -> Array:
    """The cost of rounding each probability, normalized or not, before it meets v.

    The denominator may be summed from the rounded probabilities too. Equal ones round alike, and
    those under half the smallest subnormal all go to zero, so part of the error is coherent.
    """
    narrow = FLOATS[dtype]
    floor = narrow.smallest_subnormal / 2
    slack = narrow.unit * p + np.minimum(p, floor)
    numerator = scattered(slack, v, np.abs(slack @ v))
    noise = NOISE * np.sqrt(np.square(slack).sum(-1, keepdims=True))
    flushed = (p * (p <= floor)).sum(-1, keepdims=True)
    denominator = np.minimum(slack.sum(-1, keepdims=True), noise + flushed)
    return wide(numerator + np.abs(output) * denominator)
