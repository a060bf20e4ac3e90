import numpy as np

from tests.mutants import FLOATS, Kind, correct, edit, fault
from tests.mutants._memory import dense, f32, wrapped
from tests.mutants.attention import attend, even_splits, online, scores, split
from tests.mutants.softmax import normalized

OP = "paged_attention"


def fetched(pool, rows, length):
    entry, slot = np.divmod(np.arange(length), pool.shape[2])
    return pool[rows[:, entry], :, slot].swapaxes(1, 2)


def by_length(q, k_pages, v_pages, table, lengths, compute, fetch=fetched):
    out = np.zeros((*q.shape[:3], v_pages.shape[3]), q.dtype)
    for length in np.unique(lengths[lengths > 0]):
        members = lengths == length
        k, v = (fetch(pool, table[members], length) for pool in (k_pages, v_pages))
        out[members] = compute(q[members], k, v)
    return out


def plain(scale, window=None):
    return lambda q, k, v: attend(scores(q, k, scale, True, window), q, v)


@correct(OP, dtypes=[*FLOATS, "e4m3", "e5m2"])
def a_page_at_a_time(q, k, v, table, lengths, *, scale, window, alibi, softcap, k_scale, v_scale):
    def compute(q, keys, values):
        s = scores(q, keys, scale * (k_scale or 1), True, window, None, alibi, softcap)
        output, total, _ = online(s, q, values, max(k.shape[2], 16))
        return normalized(output, total) * (v_scale or 1)

    return by_length(q, k, v, table, lengths, compute)


@correct(OP)
def five_splits(q, k, v, table, lengths, *, scale, window):
    def compute(q, k, v):
        return split(scores(q, k, scale, True, window), q, v, even_splits(k.shape[2], 5))

    return by_length(q, k, v, table, lengths, compute)


@fault(OP, Kind.STALE_MEMORY)
def unused_slots_times_zero(q, k, v, table, lengths, *, scale):
    last = v[table[np.arange(len(q)), np.maximum(lengths - 1, 0) // v.shape[2]] % len(v)]
    stale = np.repeat(0 * f32(last).sum(2, keepdims=True), q.shape[1] // v.shape[1], axis=1)
    stale[lengths == 0] = 0
    return (by_length(q, k, v, table, lengths, plain(scale)) + stale).astype(q.dtype)


@fault(OP, Kind.MAPPING)
def page_size_taken_for_a_power_of_two(q, k, v, table, lengths, *, scale):
    def fetch(pool, rows, length):
        keys, slots = np.arange(length), pool.shape[2]
        return pool[rows[:, keys // slots], :, keys & (slots - 1)].swapaxes(1, 2)

    return by_length(q, k, v, table, lengths, plain(scale), fetch)


@fault(OP, Kind.EMPTY)
def empty_sequence_not_written(q, k, v, table, lengths, *, scale, out):
    out[lengths > 0] = by_length(q, k, v, table, lengths, plain(scale))[lengths > 0]


@fault(OP, Kind.GEOMETRY)
def window_starts_at_a_page(q, k, v, table, lengths, *, scale, window):
    def compute(q, keys, values):
        extra = window and max(keys.shape[2] - window, 0) % k.shape[2]
        return plain(scale, window and window + extra)(q, keys, values)

    return by_length(q, k, v, table, lengths, compute)


@fault(OP, Kind.STRIDES, dtypes=["bf16"], isolated=True)
def bf16_queries_taken_as_contiguous(q, k, v, table, lengths, *, scale):
    return by_length(dense(q), k, v, table, lengths, plain(scale))


@fault(OP, Kind.INDEX_OVERFLOW)
def page_numbers_in_16_bits(q, k, v, table, lengths, *, scale):
    return by_length(q, k, v, table.astype(np.uint16), lengths, plain(scale))


@fault(OP, Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def page_offset_in_32_bits(q, k, v, table, lengths, *, scale):
    return by_length(q, wrapped(k, 32), v, table, lengths, plain(scale))


edit(
    OP,
    Kind.STALE_MEMORY,
    "cuda_v_read_in_whole_fours",
    "backends/cupy/attention_fma.cu",
    "fill(problem.v, keys,",
    "fill(problem.v, (keys + 3) / 4 * 4,",
)
edit(
    OP,
    Kind.STRIDES,
    "wgsl_v_addressed_like_k",
    "backends/wgpu/paged_attention.wgsl",
    "at_v(slot_of(batch, head, key))",
    "at_k(slot_of(batch, head, key)) - k.offset + v.offset",
)
