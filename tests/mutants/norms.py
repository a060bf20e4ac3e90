import numpy as np

from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import aligned_down, dense, f32, truncated, wrapped


def mean(terms):
    return terms.mean(-1, keepdims=True)


def sequential_mean(terms):
    return np.cumsum(terms, -1)[..., -1:] / np.float32(terms.shape[-1])


def two_pass(x, average=mean):
    centre = average(f32(x))
    return centre, average(np.square(f32(x) - centre))


def welford(x, lanes):
    """Each lane updates a running mean, and then the lanes are merged one by one."""
    columns = x.shape[-1]
    centre, squares = (np.zeros((*x.shape[:-1], lanes), np.float32) for _ in range(2))
    counts = np.zeros(lanes, np.float32)
    for start in range(0, columns, lanes):
        values = f32(x[..., start : start + lanes])
        live = slice(values.shape[-1])
        counts[live] += 1
        delta = values - centre[..., live]
        centre[..., live] += delta / counts[live]
        squares[..., live] += delta * (values - centre[..., live])
    total, merged, spread = counts[0], centre[..., :1], squares[..., :1]
    for lane in range(1, min(lanes, columns)):
        delta, share = centre[..., lane, None] - merged, counts[lane] / (total + counts[lane])
        spread = spread + squares[..., lane, None] + delta * delta * total * share
        total, merged = total + counts[lane], merged + delta * share
    return merged, spread / total


def difference_of_squares(x):
    centre = mean(f32(x))
    return centre, np.maximum(mean(np.square(f32(x))) - centre * centre, 0)


def uncentred(x, average=mean):
    return 0, average(np.square(f32(x)))


def normalized(x, moments, eps):
    centre, variance = moments
    return (f32(x) - centre) / np.sqrt(variance + eps)


def norm(x, moments, eps, weight, bias=0):
    return (normalized(x, moments, eps) * f32(weight) + f32(bias)).astype(x.dtype)


def over_rows(terms):
    return terms.reshape(-1, terms.shape[-1]).sum(0)


def backward(dy, x, weight, eps, moments, *, centred, average=mean, add_rows=over_rows):
    unit, pull = normalized(x, moments, eps), f32(dy) * f32(weight)
    dx = pull - unit * average(pull * unit) - (average(pull) if centred else 0)
    results = (dx / np.sqrt(moments[1] + eps), add_rows(f32(dy) * unit), add_rows(f32(dy)))
    return tuple(result.astype(x.dtype) for result in results[: 2 + centred])


@correct("rms_norm")
def sequential_sum(x, weight, *, eps):
    return norm(x, uncentred(x, sequential_mean), eps, weight)


@correct("rms_norm")
def root_of_the_sum_and_weight_first(x, weight, *, eps):
    columns = np.float32(x.shape[-1])
    length = np.sqrt(np.square(f32(x)).sum(-1, keepdims=True) + eps * columns)
    return (f32(x) * f32(weight) * (np.sqrt(columns) / length)).astype(x.dtype)


@fault("rms_norm", Kind.UNSTABLE)
def eps_outside_the_root(x, weight, *, eps):
    return (f32(x) / (np.sqrt(uncentred(x)[1]) + eps) * f32(weight)).astype(x.dtype)


@fault("rms_norm", Kind.OPTION)
def small_eps_taken_as_the_usual_one(x, weight, *, eps):
    return norm(x, uncentred(x), max(eps, 1e-6), weight)


@fault("rms_norm", Kind.NARROW, dtypes=["f16", "bf16"])
def rounded_before_the_weight(x, weight, *, eps):
    return (f32(norm(x, uncentred(x), eps, 1)) * f32(weight)).astype(x.dtype)


@fault("rms_norm", Kind.NARROW, dtypes=["f16"])
def squares_in_f16(x, weight, *, eps):
    return norm(x, (0, mean(f32(x * x))), eps, weight)


@fault("rms_norm", Kind.STRIDES, isolated=True)
def weight_taken_as_contiguous(x, weight, *, eps):
    return norm(x, uncentred(x), eps, dense(weight))


@fault("rms_norm", Kind.MISALIGNED, dtypes=["bf16"])
def vectors_chosen_by_the_width_alone(x, weight, *, eps):
    x = aligned_down(x)
    return norm(x, uncentred(x), eps, weight)


@fault("rms_norm", Kind.SIZE_PATH)
def sum_stops_at_8192_columns(x, weight, *, eps):
    squares = np.square(f32(x[..., :8192])).sum(-1, keepdims=True)
    return norm(x, (0, squares / x.shape[-1]), eps, weight)


edit(
    "rms_norm",
    Kind.MAPPING,
    "cuda_teams_of_a_block_share_a_row",
    "backends/cupy/norm.cu",
    "share(team, x, team.number)",
    "share(team, x, blockIdx.x)",
)


@correct("layer_norm")
def sequential_two_pass(x, weight, bias, *, eps):
    return norm(x, two_pass(x, sequential_mean), eps, weight, bias)


@correct("layer_norm")
def sequential_welford(x, weight, bias, *, eps):
    return norm(x, welford(x, 1 if x.shape[-1] <= 4096 else 8), eps, weight, bias)


@correct("layer_norm")
def merged_welford_and_folded_mean(x, weight, bias, *, eps):
    centre, variance = welford(x, 32)
    scale = f32(weight) / np.sqrt(variance + eps)
    return (f32(x) * scale + (f32(bias) - centre * scale)).astype(x.dtype)


@fault("layer_norm", Kind.UNSTABLE)
def variance_from_raw_moments(x, weight, bias, *, eps):
    return norm(x, difference_of_squares(x), eps, weight, bias)


@fault("layer_norm", Kind.UNSTABLE, dtypes=["f16"])
def raw_moments_of_f16(x, weight, bias, *, eps):
    return norm(x, difference_of_squares(x), eps, weight, bias)


@fault("layer_norm", Kind.SIZE_PATH)
def raw_moments_in_wide_rows(x, weight, bias, *, eps):
    moments = difference_of_squares(x) if x.shape[-1] > 2048 else two_pass(x)
    return norm(x, moments, eps, weight, bias)


@fault("layer_norm", Kind.SIZE_PATH)
def unbiased_variance_in_wide_rows(x, weight, bias, *, eps):
    (centre, variance), columns = two_pass(x), x.shape[-1]
    return norm(x, (centre, variance * columns / (columns - (columns > 1024))), eps, weight, bias)


@fault("layer_norm", Kind.NARROW, dtypes=["bf16"])
def output_truncated(x, weight, bias, *, eps):
    return truncated(normalized(x, two_pass(x), eps) * f32(weight) + f32(bias), x.dtype)


@fault("layer_norm", Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def row_offset_in_32_bits(x, weight, bias, *, eps):
    x = wrapped(x, 32)
    return norm(x, two_pass(x), eps, weight, bias)


edit(
    "layer_norm",
    Kind.TAIL,
    "wgsl_padding_in_the_variance",
    "backends/wgpu/norm_statistics.wgsl",
    "at$step, x.shape.w, 0.0)",
    "at$step, x.shape.w + 7u, 0.0)",
)


@correct("rms_norm_backward")
def sequential_sums(dy, x, weight, *, eps):
    moments = uncentred(x, sequential_mean)
    return backward(dy, x, weight, eps, moments, centred=False, average=sequential_mean)


@correct("rms_norm_backward")
def cubed_inverse(dy, x, weight, *, eps):
    inverse, pull = 1 / np.sqrt(uncentred(x)[1] + eps), f32(dy) * f32(weight)
    dx = inverse * pull - inverse**3 * mean(pull * f32(x)) * f32(x)
    return dx.astype(x.dtype), over_rows(f32(dy) * f32(x) * inverse).astype(x.dtype)


@fault("rms_norm_backward", Kind.GRID_LIMIT)
def dweight_stops_at_the_grid(dy, x, weight, *, eps):
    def first_rows(terms):
        return terms.reshape(-1, terms.shape[-1])[:65535].sum(0)

    return backward(dy, x, weight, eps, uncentred(x), centred=False, add_rows=first_rows)


@fault("rms_norm_backward", Kind.STRIDES, isolated=True)
def dy_taken_as_contiguous(dy, x, weight, *, eps):
    return backward(dense(dy), x, weight, eps, uncentred(x), centred=False)


@fault("rms_norm_backward", Kind.OPTION)
def eps_dropped(dy, x, weight, *, eps):
    return backward(dy, x, weight, 1e-12, uncentred(x), centred=False)


edit(
    "rms_norm_backward",
    Kind.STALE_MEMORY,
    "cuda_workspace_not_cleared",
    "backends/cupy/norm_backward.cu",
    "is_first ? Floats<Width>{} :",
    "false ? Floats<Width>{} :",
)


@correct("layer_norm_backward")
def welford_and_sequential_sums(dy, x, weight, *, eps):
    return backward(dy, x, weight, eps, welford(x, 32), centred=True, average=sequential_mean)


@fault("layer_norm_backward", Kind.UNSTABLE)
def statistics_from_raw_moments(dy, x, weight, *, eps):
    return backward(dy, x, weight, eps, difference_of_squares(x), centred=True)


@fault("layer_norm_backward", Kind.NARROW, dtypes=["f16", "bf16"])
def rows_added_in_the_storage_dtype(dy, x, weight, *, eps):
    def narrow(terms):
        return np.cumsum(terms.reshape(-1, terms.shape[-1]).astype(x.dtype), 0)[-1]

    return backward(dy, x, weight, eps, two_pass(x), centred=True, add_rows=narrow)


@fault("layer_norm_backward", Kind.TAIL)
def last_partial_tile_of_rows_dropped(dy, x, weight, *, eps):
    def whole_tiles(terms):
        rows = terms.reshape(-1, terms.shape[-1])
        return rows[: len(rows) // 128 * 128 or None].sum(0)

    return backward(dy, x, weight, eps, two_pass(x), centred=True, add_rows=whole_tiles)


edit(
    "layer_norm_backward",
    Kind.RACE,
    "cuda_barrier_missing",
    "backends/cupy/norm_backward.cu",
    "__syncthreads();",
    "",
)
