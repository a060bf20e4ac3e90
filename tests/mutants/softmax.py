import numpy as np

from tests.mutants import Kind, correct, fault
from tests.mutants._memory import as_if, dense, f32, overrun, truncated, wrapped


def logits(x, scale, mask=None):
    return f32(x) * np.float32(scale) + (0 if mask is None else f32(mask))


def exponentials(z, top=None):
    top = z.max(-1, keepdims=True) if top is None else top
    return np.exp(z - np.where(top == -np.inf, 0, top))


def normalized(weights, total=None):
    total = weights.sum(-1, keepdims=True) if total is None else total
    return weights / np.where(total == 0, 1, total)


def plain(x, scale, mask=None):
    return normalized(exponentials(logits(x, scale, mask))).astype(x.dtype)


@correct("softmax")
def sequential_sum(x, *, scale, mask):
    weights = exponentials(logits(x, scale, mask))
    return normalized(weights, np.cumsum(weights, -1)[..., -1:]).astype(x.dtype)


@correct("softmax")
def base_two_and_reciprocal(x, *, scale, mask):
    z = logits(x, scale, mask)
    top = z.max(-1, keepdims=True)
    weights = np.exp2((z - np.where(top == -np.inf, 0, top)) * np.float32(np.log2(np.e)))
    return (weights * normalized(np.float32(1), weights.sum(-1, keepdims=True))).astype(x.dtype)


@correct("softmax")
def online_then_log_sum(x, *, scale, mask):
    z = logits(x, scale, mask)
    top = np.full((*z.shape[:-1], 1), -np.inf, np.float32)
    total = np.zeros_like(top)
    for start in range(0, z.shape[-1], 96):
        tile = z[..., start : start + 96]
        risen = np.maximum(top, tile.max(-1, keepdims=True))
        total = total * exponentials(top, risen) + exponentials(tile, risen).sum(-1, keepdims=True)
        top = risen
    return exponentials(z, top + np.log(total)).astype(x.dtype)


@fault("softmax", Kind.TAIL)
def tail_dropped(x, *, scale):
    """A row wider than a block leaves its last partial vector out of the sum."""
    weights = exponentials(logits(x, scale))
    count = x.shape[-1] if x.shape[-1] <= 1024 else x.shape[-1] // 4 * 4
    return normalized(weights, weights[..., :count].sum(-1, keepdims=True)).astype(x.dtype)


@fault("softmax", Kind.UNSTABLE)
def maximum_starts_at_zero(x, *, scale):
    z = logits(x, scale)
    return normalized(exponentials(z, np.maximum(z.max(-1, keepdims=True), 0))).astype(x.dtype)


@fault("softmax", Kind.UNSTABLE)
def nan_swallowed(x, *, scale):
    return np.nan_to_num(f32(plain(x, scale))).astype(x.dtype)


@fault("softmax", Kind.OPTION)
def maximum_taken_before_scaling(x, *, scale):
    top = f32(x).max(-1, keepdims=True) * np.float32(scale)
    exact = exponentials(logits(x, scale))
    return normalized(exact if scale > 0 else exponentials(logits(x, scale), top)).astype(x.dtype)


@fault("softmax", Kind.NARROW)
def sum_kept_in_f16(x, *, scale):
    weights = exponentials(logits(x, scale))
    total = f32(weights.sum(-1, keepdims=True).astype(np.float16))
    return normalized(weights, total).astype(x.dtype)


@fault("softmax", Kind.NARROW, dtypes=["bf16"])
def output_truncated(x, *, scale):
    return truncated(normalized(exponentials(logits(x, scale))), x.dtype)


@fault("softmax", Kind.COMPILER)
def last_tile_keeps_lanes_of_the_one_before(x, *, scale):
    """As when a variable that is declared in a loop is zeroed only once."""
    weights, count = exponentials(logits(x, scale)), x.shape[-1]
    stale = weights[..., count - 2048 : count // 2048 * 2048] if count > 2048 else weights[..., :0]
    total = weights.sum(-1, keepdims=True) + stale.sum(-1, keepdims=True) * (count % 2048 > 0)
    return normalized(weights, total).astype(x.dtype)


@fault("softmax", Kind.EMPTY_ROWS)
def empty_row_is_nan(x, *, scale, mask):
    weights = exponentials(logits(x, scale, mask))
    return (weights / weights.sum(-1, keepdims=True)).astype(x.dtype)


@fault("softmax", Kind.MAPPING)
def mask_of_first_batch(x, *, scale, mask):
    return plain(x, scale, mask[:1] if mask is not None and mask.ndim == 4 else mask)


@fault("softmax", Kind.GRID_LIMIT)
def rows_past_the_grid_skipped(x, *, scale, out):
    out[..., :65535, :] = plain(x, scale)[..., :65535, :]


@fault("softmax", Kind.STRIDES, isolated=True)
def output_taken_as_contiguous(x, *, scale, out):
    dense(out)[...] = plain(x, scale)


@fault("softmax", Kind.STALE_MEMORY)
def maximum_reads_past_the_row(x, *, scale):
    """fmax() hides NaN poison, so only a large value beside the row shows it."""
    z = logits(x, scale)
    beyond = logits(overrun(x, 4), scale) if x.shape[:-1] == (1,) else z
    top = np.where(np.isnan(z).any(-1), np.nan, np.fmax.reduce(beyond, -1))[..., None]
    return normalized(exponentials(z, f32(top))).astype(x.dtype)


@fault("softmax", Kind.OUTSIDE)
def whole_vector_stored_at_the_end(x, *, scale, out):
    overrun(out[..., -1:, :], 4)[...] = 0
    out[...] = plain(x, scale)


@fault("softmax", Kind.OUTSIDE)
def input_used_as_scratch(x, *, scale):
    result = plain(x, scale)
    if x.shape[-1] > 4096:
        x[...] = result
    return result


@fault("softmax", Kind.OUTSIDE, tier="full", isolated=True)
def discarded_read_past_the_end(x, *, scale):
    as_if(x, shape=(*x.shape[:-1], x.shape[-1] + 8)).copy()
    return plain(x, scale)


@fault("softmax", Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def row_offset_in_32_bits(x, *, scale):
    return plain(wrapped(x, 32), scale)
