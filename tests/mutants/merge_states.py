import numpy as np

from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import dense, f32
from tests.mutants.softmax import exponentials, normalized

OP = "merge_states"


def cleaned(outputs, log_sums):
    return np.where(np.isneginf(log_sums)[..., None], 0, f32(outputs))


def merged(values, log_sums, dtype, top=None, exponential=exponentials):
    top = log_sums.max(0) if top is None else top
    weights = exponential(log_sums, top)
    total = weights.sum(0)
    out = normalized((weights[..., None] * values).sum(0), total[..., None])
    return out.astype(dtype), top + np.log(total)


def in_pairs(outputs, log_sums, keep):
    values = cleaned(outputs, log_sums)
    out, lse = values[0], np.array(log_sums[0])
    for state in zip(values[1:], log_sums[1:], strict=True):
        out, lse = merged(np.stack([f32(out), state[0]]), np.stack([lse, state[1]]), keep)
    return np.where(np.isnan(lse)[..., None], np.nan, f32(out)).astype(outputs.dtype), lse


@correct(OP)
def two_at_a_time(outputs, log_sums):
    return in_pairs(outputs, log_sums, np.float32)


@correct(OP)
def base_two(outputs, log_sums):
    def exponential(z, top):
        log2_e = np.float32(np.log2(np.e))
        return np.exp2(z * log2_e - np.where(top == -np.inf, 0, top) * log2_e)

    return merged(cleaned(outputs, log_sums), log_sums, outputs.dtype, exponential=exponential)


@fault(OP, Kind.NARROW, dtypes=["f16", "bf16"])
def rounded_after_each_pair(outputs, log_sums):
    return in_pairs(outputs, log_sums, outputs.dtype)


@fault(OP, Kind.STALE_MEMORY)
def empty_state_times_zero(outputs, log_sums):
    return merged(f32(outputs), log_sums, outputs.dtype)


@fault(OP, Kind.EMPTY_ROWS)
def all_empty_subtracts_infinity(outputs, log_sums):
    values = cleaned(outputs, log_sums)
    return merged(values, log_sums, outputs.dtype, exponential=lambda z, top: np.exp(z - top))


@fault(OP, Kind.UNSTABLE)
def maximum_starts_at_zero(outputs, log_sums):
    top = np.maximum(log_sums.max(0), 0)
    return merged(cleaned(outputs, log_sums), log_sums, outputs.dtype, top)


@fault(OP, Kind.TAIL)
def at_most_256_states(outputs, log_sums):
    return merged(cleaned(outputs, log_sums)[:256], log_sums[:256], outputs.dtype)


@fault(OP, Kind.STRIDES, dtypes=["bf16"], isolated=True)
def bf16_outputs_taken_as_contiguous(outputs, log_sums):
    return merged(cleaned(dense(outputs), log_sums), log_sums, outputs.dtype)


edit(
    OP,
    Kind.STALE_MEMORY,
    "cuda_empty_state_times_zero",
    "backends/cupy/merge_states.cu",
    "logits[s] == -infinity() ? 0 : ~0u",
    "~0u",
)
edit(
    OP,
    Kind.STRIDES,
    "wgsl_lse_taken_as_contiguous",
    "backends/wgpu/merge_states.wgsl",
    "at_lse(unravel(row, lse.shape))",
    "lse.offset + row",
)
