import numpy as np

from tests.mutants import FLOATS, Kind, correct, edit, fault
from tests.mutants._memory import dense, f32, overrun

EVERY_FLOAT = (*FLOATS, "e4m3", "e5m2")


def in_turn(terms):
    """One f32 accumulator along the last axis."""
    return np.cumsum(np.insert(terms, 0, 0, -1), -1)[..., -1]


def squares(grads):
    return np.square(np.concatenate([f32(grad).ravel() for grad in grads]))


def root(total):
    return np.asarray(np.sqrt(f32(total)))


def scale(grads, factor):
    for grad in grads:
        grad[...] = f32(grad) * factor


@correct("rowsum", dtypes=EVERY_FLOAT)
def sequential(x):
    return in_turn(f32(x))


@correct("rowsum", dtypes=["f16", "bf16", "e4m3", "e5m2"])
def truncating_tensor_core(x):
    total = np.zeros(x.shape[:-1], np.float32)
    for start in range(0, x.shape[-1], 32):
        total = truncated_to_f32(total + x[..., start : start + 32].astype(float).sum(-1))
    return total


def truncated_to_f32(values):
    nearest = f32(values)
    return np.where(abs(nearest) > abs(values), np.nextafter(nearest, np.float32(0)), nearest)


@fault("rowsum", Kind.NARROW, dtypes=["e4m3"])
def tiles_summed_in_f16(x):
    starts = np.arange(0, x.shape[-1], 32)
    tiles = np.add.reduceat(f32(x), starts, -1) if x.size else f32(x)
    return f32(tiles.astype(np.float16)).sum(-1)


@fault("rowsum", Kind.QUANTIZATION, dtypes=["e4m3"])
def fp8_subnormals_flushed(x):
    return np.where(abs(f32(x)) < 2**-6, 0, f32(x)).sum(-1)


@fault("rowsum", Kind.UNSTABLE, dtypes=["e4m3"])
def nan_decoded_as_480(x):
    return np.nan_to_num(f32(x), nan=480).sum(-1)


@fault("rowsum", Kind.STALE_MEMORY, dtypes=EVERY_FLOAT)
def tail_masked_by_a_product(x):
    padded = f32(overrun(x, 8))
    return (padded * (np.arange(padded.shape[-1]) < x.shape[-1])).sum(-1)


@fault("rowsum", Kind.EMPTY, dtypes=EVERY_FLOAT)
def empty_rows_left_unwritten(x, *, out):
    if x.size:
        out[...] = f32(x).sum(-1)


edit(
    "rowsum",
    Kind.TAIL,
    "cuda_last_chunk_too_short",
    "backends/cupy/rowsum.cu",
    "x.columns() - chunk * length, length",
    "x.columns() - chunk * length - (chunk > 0), length",
)
edit(
    "rowsum",
    Kind.COMPILER,
    "wgsl_variable_in_a_loop_zeroed_once",
    "backends/wgpu/rowsum.wgsl",
    "sums += sums_of_load(row, select(x.shape.w, at$step, at$step < end));",
    # Right by the specification, but wgpu 0.33 keeps the value from the iteration before.
    "var part$step: vec4f; "
    "part$step += sums_of_load(row, select(x.shape.w, at$step, at$step < end)); sums += part$step;",
)


@correct("grad_norm")
def sequential_chunks(grads):
    terms = squares(grads)
    return root(in_turn(in_turn(np.pad(terms, (0, -terms.size % 65536)).reshape(-1, 65536))))


@correct("grad_norm")
def norm_of_norms(grads):
    return root(squares([root(squares([grad]).sum()) for grad in grads]).sum())


@fault("grad_norm", Kind.NARROW)
def one_accumulator(grads):
    return root(in_turn(squares(grads)))


@fault("grad_norm", Kind.NARROW)
def one_accumulator_for_each_tensor(grads):
    return root(sum(in_turn(squares([grad])) for grad in grads))


@fault("grad_norm", Kind.NARROW, dtypes=["f16"])
def squares_in_f16(grads):
    return root(sum(f32(grad * grad).sum() for grad in grads))


@fault("grad_norm", Kind.EMPTY)
def stops_at_an_empty_tensor(grads):
    live = np.cumprod([grad.size > 0 for grad in grads]).sum()
    return root(squares(grads[: live + 1]).sum())


@fault("grad_norm", Kind.SIZE_PATH)
def one_launch_of_320_tensors(grads):
    return root(squares(grads[:320]).sum())


@fault("grad_norm", Kind.STRIDES, isolated=True)
def taken_as_contiguous(grads):
    return root(squares([dense(grad) for grad in grads]).sum())


edit(
    "grad_norm",
    Kind.MAPPING,
    "wgsl_tensors_share_their_sums",
    "backends/wgpu/grad_norm.wgsl",
    "sums.offset + params.first + group",
    "sums.offset + group",
)


@correct("clip_grad_norm")
def divides_by_the_excess(grads, *, max_norm):
    norm = root(squares(grads).sum())
    for grad in grads:
        grad[...] = f32(grad) / np.maximum((norm + 1e-6) / max_norm, 1)
    return norm


@fault("clip_grad_norm", Kind.OPTION)
def small_gradients_scaled_up(grads, *, max_norm):
    norm = root(squares(grads).sum())
    scale(grads, max_norm / (norm + 1e-6))
    return norm


@fault("clip_grad_norm", Kind.UNSTABLE)
def guard_left_out_of_the_divisor(grads, *, max_norm):
    norm = root(squares(grads).sum())
    scale(grads, np.minimum(max_norm / norm, 1))
    return norm


@fault("clip_grad_norm", Kind.UNSTABLE)
def nan_norm_skips_clipping(grads, *, max_norm):
    norm = root(squares(grads).sum())
    scale(grads, np.fmin(max_norm / (norm + 1e-6), 1))
    return norm


@fault("clip_grad_norm", Kind.NARROW, dtypes=["bf16"])
def factor_in_the_storage_dtype(grads, *, max_norm):
    norm = root(squares(grads).sum())
    scale(grads, f32(np.minimum(max_norm / (norm + 1e-6), 1).astype(grads[0].dtype)))
    return norm
