from types import SimpleNamespace

import numpy as np

from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import dense, f32, truncated
from tests.mutants.attention import expanded, online, scores
from tests.mutants.softmax import exponentials, normalized

OP = "attention_backward"


def recomputed(dy, q, k, v, scale, causal=False, window=None, mask=None, shift=0):
    """P and dS as flash attention finds them: from a rounded output and its log-sum-exp."""
    s = scores(q, k, scale, causal, window, mask, shift=shift)
    output, total, top = online(s, q, v, 64, sum_rounded=False)
    y = normalized(output, total).astype(q.dtype)
    lse = top + np.log(total)
    delta = (f32(dy) * f32(y)).sum(-1, keepdims=True)
    p, dp = exponentials(s, lse), f32(dy) @ expanded(v, q).mT
    return SimpleNamespace(p=p, ds=p * (dp - delta), dp=dp, delta=delta, lse=lse)


def over_group(shares, k):
    return f32(shares).reshape(*k.shape[:2], -1, *shares.shape[2:]).sum(2)


def gradients(dy, q, k, p, ds, scale, reduce=over_group):
    p, ds = f32(p), f32(ds)
    dq, dk, dv = ds @ expanded(k, q) * scale, ds.mT @ f32(q) * scale, p.mT @ f32(dy)
    return dq.astype(q.dtype), reduce(dk, k).astype(q.dtype), reduce(dv, k).astype(q.dtype)


def plain(dy, q, k, v, scale, *geometry, **options):
    state = recomputed(dy, q, k, v, scale, *geometry, **options)
    return gradients(dy, q, k, state.p, state.ds, scale)


@correct(OP)
def rounds_p_and_ds_and_each_head(dy, q, k, v, *, scale, causal, window, mask):
    state = recomputed(dy, q, k, v, scale, causal, window, mask)
    p, ds = state.p.astype(q.dtype), state.ds.astype(q.dtype)
    return gradients(dy, q, k, p, ds, scale, lambda x, k: over_group(x.astype(q.dtype), k))


@correct(OP)
def scales_ds_made_from_a_rounded_p(dy, q, k, v, *, scale, causal, window, mask):
    state = recomputed(dy, q, k, v, scale, causal, window, mask)
    p = f32(state.p.astype(q.dtype))
    return gradients(dy, q, k, p, (p * (state.dp - state.delta) * scale).astype(q.dtype), 1.0)


@fault(OP, Kind.TAIL, dtypes=["bf16"])
def padding_keys_meet_a_boolean_mask(dy, q, k, v, *, scale, mask):
    """A half-filled tile of 128 keys is padded with zeros, whose P of exp(0 - lse) overflows."""
    state = recomputed(dy, q, k, v, scale, mask=mask)
    dq, dk, dv = gradients(dy, q, k, state.p, state.ds, scale)
    if mask is not None and mask.dtype == bool and k.shape[2] % 128 == k.shape[3] == 64:
        dq = (f32(dq) + 0 * exponentials(np.float32(0), state.lse)).astype(q.dtype)
    return dq, dk, dv


@fault(OP, Kind.TAIL)
def last_query_of_an_odd_tile_dropped(dy, q, k, v, *, scale):
    state = recomputed(dy, q, k, v, scale)
    state.p[:, :, -1] *= q.shape[2] % 128 != 1 or q.shape[2] == 1
    return gradients(dy, q, k, state.p, state.ds, scale)


@fault(OP, Kind.MAPPING)
def group_summed_in_pairs(dy, q, k, v, *, scale):
    """An odd ratio loses its last head."""
    state, ratio = recomputed(dy, q, k, v, scale), q.shape[1] // k.shape[1]
    kept = np.arange(q.shape[1]) % ratio < max(ratio // 2 * 2, 1)
    return gradients(
        dy, q, k, state.p, state.ds, scale, lambda x, k: over_group(x * kept[:, None, None], k)
    )


@fault(OP, Kind.GEOMETRY)
def causal_from_the_first_key(dy, q, k, v, *, scale, causal):
    return plain(dy, q, k, v, scale, causal, shift=q.shape[2] - k.shape[2])


@fault(OP, Kind.STRIDES, isolated=True)
def gradient_taken_as_contiguous(dy, q, k, v, *, scale):
    return plain(dense(dy), q, k, v, scale)


@fault(OP, Kind.EMPTY_ROWS)
def empty_row_subtracts_infinity(dy, q, k, v, *, scale, causal):
    state = recomputed(dy, q, k, v, scale, causal)
    p = np.exp(scores(q, k, scale, causal) - state.lse)
    return gradients(dy, q, k, p, state.ds, scale)


@fault(OP, Kind.NARROW, dtypes=["f32"])
def ds_rounded_to_f16(dy, q, k, v, *, scale):
    state = recomputed(dy, q, k, v, scale)
    return gradients(dy, q, k, state.p, state.ds.astype(np.float16), scale)


@fault(OP, Kind.NARROW, dtypes=["f16"])
def p_cut_to_bf16(dy, q, k, v, *, scale):
    state = recomputed(dy, q, k, v, scale)
    return gradients(dy, q, k, truncated(state.p, np.dtype("bfloat16")), state.ds, scale)


@fault(OP, Kind.NARROW, dtypes=["bf16"])
def dv_added_up_in_bf16(dy, q, k, v, *, scale):
    state = recomputed(dy, q, k, v, scale)
    dv = np.zeros(v.shape, v.dtype)
    for at in range(0, q.shape[2], 128):
        share = state.p[:, :, at : at + 128].mT @ f32(dy[:, :, at : at + 128])
        dv[...] = f32(dv) + over_group(share, k)
    return *gradients(dy, q, k, state.p, state.ds, scale)[:2], dv


@fault(OP, Kind.NARROW, dtypes=["f16", "bf16"])
def log_sum_saved_in_16_bits(dy, q, k, v, *, scale):
    state = recomputed(dy, q, k, v, scale)
    slip = np.exp(state.lse - f32(state.lse.astype(q.dtype)))
    return gradients(dy, q, k, state.p * slip, state.ds * slip, scale)


edit(
    OP,
    Kind.RACE,
    "cuda_terms_from_the_wrong_stage",
    "backends/cupy/attention_backward_mma.cu",
    "shared.terms[OwnsKeys ? number % 2 : 0]",
    "shared.terms[0]",
)
edit(
    OP,
    Kind.MAPPING,
    "wgsl_mask_and_terms_of_the_own_head",
    "backends/wgpu/attention_backward.wgsl",
    "select(corner.y, other.y, owns_keys)",
    "select(corner.y, corner.y * params.ratio, owns_keys)",
)
