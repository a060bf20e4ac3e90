import numpy as np

import kernelgauge as kg
from kernelgauge.references.formats import FLOATS
from tests.mutants import Kind, correct, fault
from tests.mutants._memory import dense, f32, overrun, truncated, wrapped


def plain(a, b):
    return (f32(a) @ f32(b)).astype(a.dtype)


def chunks(a, b, size):
    """The partial products of consecutive runs along K."""
    a, b = f32(a), f32(b)
    return [
        a[..., at : at + size] @ b[..., at : at + size, :]
        for at in range(0, max(a.shape[-1], 1), size)
    ]


def as_tf32(array):
    return (f32(array).view(np.uint32) & 0xFFFFE000).view(np.float32)


@correct("matmul")
def one_term_at_a_time_backwards(a, b):
    size = 1 if a.size * b.shape[-1] < 1 << 20 else 64
    return sum(reversed(chunks(a, b, size))).astype(a.dtype)


@correct("matmul")
def split_k_in_seven(a, b):
    return sum(chunks(a, b, a.shape[-1] // 7 + 1)).astype(a.dtype)


@correct("matmul", dtypes=["f16", "bf16"])
def truncating_tensor_core(a, b):
    """Sixteen terms at a time, with the running sum cut toward zero after each."""
    total = 0.0
    for part in chunks(a, b, 16):
        exact = total + part.astype(np.float64)
        nearest = exact.astype(np.float32)
        total = np.where(abs(nearest) > abs(exact), np.nextafter(nearest, np.float32(0)), nearest)
    return total.astype(a.dtype)


@correct("matmul", dtypes=["f32"], precision=kg.Precision(operands="tf32", flush_to_zero=True))
def declared_tf32(a, b):
    return as_tf32(a) @ as_tf32(b)


@fault("matmul", Kind.NARROW, dtypes=["f32"])
def undeclared_tf32(a, b):
    return as_tf32(a) @ as_tf32(b)


@fault("matmul", Kind.NARROW, dtypes=["f16"])
def long_sums_split_in_f16(a, b):
    if a.shape[-1] <= 4096:
        return plain(a, b)
    return sum(f32(part.astype(a.dtype)) for part in chunks(a, b, 2048)).astype(a.dtype)


@fault("matmul", Kind.NARROW, dtypes=["bf16"])
def output_truncated(a, b):
    return truncated(f32(a) @ f32(b), a.dtype)


@fault("matmul", Kind.UNSTABLE, dtypes=["f16"])
def subnormal_inputs_flushed(a, b):
    return plain(np.where(abs(a) < FLOATS["f16"].smallest_normal, 0, a), b)


@fault("matmul", Kind.TAIL)
def last_term_of_a_long_mat_vec_dropped(a, b):
    count = a.shape[-1]
    lost = int(b.shape[-1] <= 8 and count > 2048 and count % 256 == 1)
    return plain(a[..., : count - lost], b[..., : count - lost, :])


@fault("matmul", Kind.SIZE_PATH)
def seventh_column_repeats_the_sixth(a, b):
    result = plain(a, b)
    if b.shape[-1] == 7 and a.dtype != np.float32:
        result[..., 6] = result[..., 5]
    return result


@fault("matmul", Kind.MISALIGNED)
def vector_path_ignores_an_odd_base(a, b):
    misread = b.shape[-1] <= 8 and a.flags.c_contiguous and a.ctypes.data % 16
    return plain(np.roll(a, 1) if misread else a, b)


@fault("matmul", Kind.STRIDES, isolated=True)
def row_padding_of_b_ignored(a, b):
    return plain(a, dense(b) if b.strides[-1] == b.itemsize and all(b.strides) else b)


@fault("matmul", Kind.STALE_MEMORY, isolated=True)
def only_one_side_of_the_tail_zeroed(a, b):
    tiled = overrun(a, 8)
    padding = [(0, 0)] * (b.ndim - 2) + [(0, tiled.shape[-1] - a.shape[-1]), (0, 0)]
    return plain(tiled, np.pad(f32(b), padding))


@fault("matmul", Kind.UNSTABLE)
def tail_of_b_clamped_and_of_a_zeroed(a, b):
    """The last row of b is read again for the padding, and 0 times its infinity is NaN."""
    padding = 0 * f32(b[..., -1:, :]) if a.shape[-1] % 16 else 0
    return (f32(a) @ f32(b) + padding).astype(a.dtype)


@fault("matmul", Kind.UNSTABLE)
def nan_in_b_swallowed(a, b):
    return plain(a, np.where(np.isnan(f32(b)), 0, f32(b)))


@fault("matmul", Kind.MAPPING)
def group_taken_by_remainder(a, b, *, grouped):
    return plain(np.take(a, np.arange(b.shape[-3]) % a.shape[-3], -3) if grouped else a, b)


@fault("matmul", Kind.EMPTY)
def empty_sum_left_unwritten(a, b, *, out):
    if a.shape[-1]:
        out[...] = plain(a, b)


_calls = []


@fault("matmul", Kind.RACE, dtypes=["f32"])
def splits_added_in_arrival_order(a, b):
    _calls.append(None)
    parts = chunks(a, b, 1024)
    return sum(parts[:: -1 if len(_calls) % 2 else 1])


_plans = {}


@fault("matmul", Kind.STALE_PLAN)
def plan_kept_by_shape(a, b):
    was_transposed = _plans.setdefault((b.shape, b.dtype), b.flags.f_contiguous)
    stale = b.flags.f_contiguous and not was_transposed
    return plain(a, dense(b) if stale else b)


@fault("matmul", Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def offset_of_b_in_31_bits(a, b):
    return plain(a, wrapped(b, 31))
