import numpy as np

from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import aligned_down, dense, f32, truncated


def adamw(specimen):
    """Gives a function of the four arrays and of `options` the op's signature."""

    def kernel(param, grad, m, v, *, lr, beta1, beta2, eps, weight_decay, step):
        options = {"lr": lr, "beta1": beta1, "beta2": beta2, "eps": eps, "decay": weight_decay}
        specimen(param, grad, m, v, step=step, **options)

    kernel.__name__ = specimen.__name__
    return kernel


def update(param, grad, m, v, *, lr, beta1, beta2, eps, decay, step):
    """With every coefficient in f32, as a kernel that is handed the raw options has them."""
    lr, beta1, beta2, eps, decay, step = map(np.float32, (lr, beta1, beta2, eps, decay, step))
    first = f32(m) + (f32(grad) - f32(m)) * (1 - beta1)
    second = f32(v) + (np.square(f32(grad)) - f32(v)) * (1 - beta2)
    corrections = [1 - np.exp2(step * np.log2(beta)) for beta in (beta1, beta2)]
    ratio = first / corrections[0] / (np.sqrt(second / corrections[1]) + eps)
    param[...] = f32(param) - lr * (ratio + decay * f32(param))
    m[...], v[...] = first, second


@correct("adamw")
@adamw
def coefficients_in_f32(*arrays, **options):
    update(*arrays, **options)


@fault("adamw", Kind.UNSTABLE)
@adamw
def eps_added_before_the_correction(*arrays, eps, **options):
    update(*arrays, eps=eps / np.sqrt(1 - options["beta2"] ** options["step"]), **options)


@fault("adamw", Kind.OPTION, dtypes=["f32"])  # in 16 bits it would also round twice
@adamw
def decay_after_the_update(param, *arrays, decay, **options):
    update(param, *arrays, decay=0, **options)
    param *= 1 - options["lr"] * decay


@fault("adamw", Kind.OPTION)
@adamw
def correction_ends_at_step_1000(*arrays, step, **options):
    update(*arrays, step=step if step < 1000 else 1e9, **options)


@fault("adamw", Kind.STRIDES, isolated=True)
@adamw
def gradient_taken_as_contiguous(param, grad, m, v, **options):
    update(param, dense(grad), m, v, **options)


@fault("adamw", Kind.NARROW, dtypes=["bf16"])
@adamw
def second_moment_truncated(param, grad, m, v, **options):
    second = f32(v)
    update(param, grad, m, second, **options)
    v[...] = truncated(second, v.dtype)


edit(
    "adamw",
    Kind.TAIL,
    "cuda_last_element_skipped",
    "backends/cupy/adamw.cu",
    "column >= param.size()",
    "column + 1 >= param.size()",
)


def log_sum(logits, top=None):
    top = f32(logits).max(-1) if top is None else top
    return top + np.log(np.cumsum(np.exp(f32(logits) - top[:, None]), -1)[:, -1])


def losses(logits, labels, counted, normalizer):
    chosen = f32(logits)[np.arange(len(labels)), np.clip(labels, 0, logits.shape[1] - 1)]
    return np.where(counted, normalizer - chosen, 0)


def gradient(dloss, logits, labels, counted, normalizer):
    hot = np.arange(logits.shape[1]) == labels[:, None]
    result = (np.exp(f32(logits) - normalizer[:, None]) - hot) * dloss[:, None]
    return np.where(counted[:, None], result, 0).astype(logits.dtype)


@correct("cross_entropy")
def sequential_log_sum(logits, labels, *, ignore_index):
    return losses(logits, labels, labels != ignore_index, log_sum(logits))


@fault("cross_entropy", Kind.OPTION)
def only_negative_labels_ignored(logits, labels, *, ignore_index):
    return losses(logits, labels, labels >= 0, log_sum(logits))


@fault("cross_entropy", Kind.UNSTABLE)
def logarithm_of_the_probability(logits, labels, *, ignore_index):
    return -np.log(np.exp(-losses(logits, labels, labels != ignore_index, log_sum(logits))))


@fault("cross_entropy", Kind.UNSTABLE)
def maximum_starts_at_zero(logits, labels, *, ignore_index):
    top = np.maximum(f32(logits).max(-1), 0)
    return losses(logits, labels, labels != ignore_index, log_sum(logits, top))


@fault("cross_entropy", Kind.INDEX_OVERFLOW)
def labels_in_16_bits(logits, labels, *, ignore_index):
    return losses(logits, labels & 0xFFFF, labels != ignore_index, log_sum(logits))


@fault("cross_entropy", Kind.STRIDES, dtypes=["f16"], isolated=True)
def f16_logits_taken_as_contiguous(logits, labels, *, ignore_index):
    return sequential_log_sum(dense(logits), labels, ignore_index=ignore_index)


@fault("cross_entropy", Kind.TAIL)
def long_vocabulary_cut_to_whole_vectors(logits, labels, *, ignore_index):
    columns = logits.shape[1] // 8 * 8 if logits.shape[1] > 32768 else None
    return losses(logits, labels, labels != ignore_index, log_sum(logits[:, :columns]))


edit(
    "cross_entropy",
    Kind.EMPTY_ROWS,
    "cuda_maximum_starts_at_minus_infinity",
    "backends/cupy/normalizer.cuh",
    "top = -3.402823466e38f",
    "top = -infinity()",
)


@correct("cross_entropy_backward")
def through_the_logarithm(dloss, logits, labels, *, ignore_index):
    return gradient(dloss, logits, labels, labels != ignore_index, log_sum(logits))


@fault("cross_entropy_backward", Kind.STALE_MEMORY)
def ignored_rows_left_unwritten(dloss, logits, labels, *, ignore_index, out):
    counted = labels != ignore_index
    out[counted] = gradient(dloss, logits, labels, counted, log_sum(logits))[counted]


@fault("cross_entropy_backward", Kind.STRIDES, isolated=True)
def dloss_taken_as_contiguous(dloss, logits, labels, *, ignore_index):
    return gradient(dense(dloss), logits, labels, labels != ignore_index, log_sum(logits))


@fault("cross_entropy_backward", Kind.NARROW, dtypes=["f16"])
def log_sum_saved_in_f16(dloss, logits, labels, *, ignore_index):
    saved = f32(log_sum(logits).astype(np.float16))
    return gradient(dloss, logits, labels, labels != ignore_index, saved)


edit(
    "cross_entropy_backward",
    Kind.MISALIGNED,
    "cuda_output_alignment_unchecked",
    "backends/cupy/row_ring.cuh",
    "(from - to) % 16 != 0",
    "(from - to) % 2 != 0",
)


def softmax_gradient(dy, y, scale, columns=None):
    terms = f32(dy) * f32(y) * np.float32(scale)
    return (terms - f32(y) * np.cumsum(terms[..., :columns], -1)[..., -1:]).astype(dy.dtype)


@correct("softmax_backward")
def products_first(dy, y, *, scale):
    return softmax_gradient(dy, y, scale)


@fault("softmax_backward", Kind.OPTION)
def sign_of_the_scale_lost(dy, y, *, scale):
    return softmax_gradient(dy, y, abs(scale))


@fault("softmax_backward", Kind.MISALIGNED, dtypes=["bf16"])
def vectors_chosen_by_the_width_alone(dy, y, *, scale):
    return softmax_gradient(aligned_down(dy), y, scale)


@fault("softmax_backward", Kind.SIZE_PATH)
def sum_stops_at_16384_columns(dy, y, *, scale):
    return softmax_gradient(dy, y, scale, 16384)


@fault("softmax_backward", Kind.NARROW, dtypes=["f16", "bf16"])
def sum_in_the_storage_dtype(dy, y, *, scale):
    total = (f32(dy) * f32(y)).sum(-1, keepdims=True).astype(dy.dtype)
    return ((f32(dy) - f32(total)) * f32(y) * scale).astype(dy.dtype)


edit(
    "softmax_backward",
    Kind.MAPPING,
    "wgsl_dy_found_by_the_strides_of_y",
    "backends/wgpu/softmax_backward.wgsl",
    "at_dy(share.index)",
    "dy.offset + at_y(share.index) - y.offset",
)
