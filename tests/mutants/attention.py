import numpy as np

from tests.mutants import Kind, correct, fault
from tests.mutants._memory import dense, f32, wrapped
from tests.mutants.softmax import exponentials, normalized


def expanded(kv, q):
    return np.repeat(f32(kv), q.shape[1] // kv.shape[1], axis=1)


def scores(q, k, scale, causal=False, window=None, mask=None, alibi=None, softcap=None, shift=0):
    lq, lk = q.shape[2], k.shape[2]
    s = f32(q) @ expanded(k, q).swapaxes(-1, -2) * np.float32(scale)
    ahead = np.arange(lk) - np.arange(lk - lq, lk)[:, None] - shift
    if softcap:
        s = softcap * np.tanh(s / softcap)
    if alibi is not None:
        s = s + alibi[:, None, None] * f32(ahead)
    if mask is not None:
        s = np.where(mask, s, -np.inf) if mask.dtype == bool else s + f32(mask)
    return np.where((causal & (ahead > 0)) | (ahead <= -(window or lk + lq)), -np.inf, s)


def attend(s, q, v):
    return (normalized(exponentials(s)) @ expanded(v, q)).astype(q.dtype)


def online(s, q, v, tile, *, sum_rounded=False, keep=f32):
    """Flash attention's loop. Returns the unnormalized output, the sum and the maximum."""
    v = expanded(v, q)
    top = np.full((*s.shape[:-1], 1), -np.inf, np.float32)
    total, output = np.zeros_like(top), np.float32(0)
    for at in range(0, s.shape[-1], tile):
        risen = np.maximum(top, s[..., at : at + tile].max(-1, keepdims=True))
        decay, p = exponentials(top, risen), exponentials(s[..., at : at + tile], risen)
        narrow = f32(p.astype(q.dtype))
        total = total * decay + (narrow if sum_rounded else p).sum(-1, keepdims=True)
        output, top = keep(output * decay + narrow @ v[..., at : at + tile, :]), risen
    return output, total, top


def split(s, q, v, bounds, weigh=exponentials):
    parts = [online(s[..., a:b], q, v[:, :, a:b], 256) for a, b in bounds if a < b]
    top = np.max([part[2] for part in parts], axis=0)
    output, total = (sum(part[i] * weigh(part[2], top) for part in parts) for i in (0, 1))
    return normalized(output, total).astype(q.dtype)


def even_splits(length, count):
    return [(length * i // count, length * (i + 1) // count) for i in range(count)]


@correct("attention")
def tiled_online(q, k, v, *, scale, causal, window, mask, alibi, softcap):
    s = scores(q, k, scale, causal, window, mask, alibi, softcap)
    return normalized(*online(s, q, v, 48, sum_rounded=True)[:2]).astype(q.dtype)


@correct("attention")
def split_in_five_with_scaled_queries(q, k, v, *, scale, causal, window, mask, alibi, softcap):
    s = scores(f32(q) * np.float32(scale), k, 1, causal, window, mask, alibi, softcap)
    return split(s, q, v, even_splits(k.shape[2], 5))


@correct("attention")
def normalized_then_rounded(q, k, v, *, scale, causal, window, mask, alibi, softcap):
    p = normalized(exponentials(scores(q, k, scale, causal, window, mask, alibi, softcap)))
    return (f32(p.astype(q.dtype)) @ expanded(v, q)).astype(q.dtype)


@fault("attention", Kind.TAIL, dtypes=["bf16"])
def one_padding_key_attended_in_long_decode(q, k, v, *, scale):
    if q.shape[2] == 1 and k.shape[2] > 1024 and k.shape[2] % 64:
        k, v = (np.pad(f32(x), [(0, 0), (0, 0), (0, 1), (0, 0)]) for x in (k, v))
    return attend(scores(q, k, scale), q, v)


@fault("attention", Kind.TAIL)
def head_size_cut_to_a_multiple_of_16(q, k, v, *, scale):
    size = max(q.shape[-1] // 16 * 16, 8)
    return attend(scores(q[..., :size], k[..., :size], scale), q, v)


@fault("attention", Kind.SIZE_PATH, dtypes=["bf16"])
def long_splits_overlap_by_one_key(q, k, v, *, scale):
    length = k.shape[2]
    bounds = [(at, at + 1025) for at in range(0, length, 1024)] if length > 4096 else [(0, length)]
    return split(scores(q, k, scale), q, v, bounds)


@fault("attention", Kind.EMPTY_ROWS)
def empty_split_gives_nan(q, k, v, *, scale, mask):
    def weigh(own, top):
        return np.where((own == -np.inf) & (top > -np.inf), np.nan, exponentials(own, top))

    count = 4 if k.shape[2] > 1024 else 1
    return split(scores(q, k, scale, mask=mask), q, v, even_splits(k.shape[2], count), weigh)


@fault("attention", Kind.EMPTY_ROWS)
def hidden_keys_get_a_finite_logit(q, k, v, *, scale, causal):
    return attend(np.maximum(scores(q, k, scale, causal), np.float32(-1e30)), q, v)


@fault("attention", Kind.GEOMETRY)
def causal_counted_from_the_first_key(q, k, v, *, scale, causal):
    shift = q.shape[2] - k.shape[2] if q.shape[2] > k.shape[2] else 0
    return attend(scores(q, k, scale, causal, shift=shift), q, v)


@fault("attention", Kind.GEOMETRY, dtypes=["f16"])
def long_window_one_too_wide(q, k, v, *, scale, causal, window):
    return attend(scores(q, k, scale, causal, window and window + (window > 256)), q, v)


@fault("attention", Kind.MAPPING)
def ratio_taken_for_a_power_of_two(q, k, v, *, scale):
    ratio = q.shape[1] // k.shape[1]
    heads = np.minimum(np.arange(q.shape[1]) >> (ratio.bit_length() - 1), k.shape[1] - 1)
    return attend(scores(q, k[:, heads], scale), q, v[:, heads])


@fault("attention", Kind.MAPPING)
def long_decode_reads_the_first_batch(q, k, v, *, scale):
    return attend(scores(q, k, scale), q, v[:1] if k.shape[2] > 4096 else v)


@fault("attention", Kind.OPTION)
def softcap_after_alibi(q, k, v, *, scale, alibi, softcap):
    s = scores(q, k, scale, alibi=alibi)
    return attend(softcap * np.tanh(s / softcap) if softcap else s, q, v)


@fault("attention", Kind.NARROW, dtypes=["f16"])
def scores_kept_in_f16(q, k, v, *, scale):
    return attend(f32(scores(q, k, scale).astype(q.dtype)), q, v)


@fault("attention", Kind.NARROW, dtypes=["bf16"])
def output_accumulated_in_bf16(q, k, v, *, scale):
    output, total, _ = online(scores(q, k, scale), q, v, 64, keep=lambda x: f32(x.astype(q.dtype)))
    return normalized(output, total).astype(q.dtype)


@fault("attention", Kind.NARROW, dtypes=["f32"])
def probabilities_rounded_to_f16(q, k, v, *, scale):
    p = normalized(exponentials(scores(q, k, scale)))
    return f32(p.astype(np.float16)) @ expanded(v, q)


@fault("attention", Kind.STRIDES, isolated=True)
def stride_of_zero_lost_in_a_tail(q, k, v, *, scale):
    lost = k.shape[2] % 32 == 1 and 0 in k.strides
    return attend(scores(q, dense(k) if lost else k, scale), q, v)


@fault("attention", Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def batch_offset_of_v_in_32_bits(q, k, v, *, scale):
    return attend(scores(q, k, scale), q, wrapped(v, 32))
