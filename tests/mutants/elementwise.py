import numpy as np
from scipy.special import erf, erfc

import kernelgauge as kg
from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import dense, f32, overrun, truncated, wrapped

ROOT_HALF, ROOT_2_OVER_PI = 0.5**0.5, (2 / np.pi) ** 0.5
ALL_FORMATS = ("f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8")


def inner(v, cubic=0.044715):
    return ROOT_2_OVER_PI * (v + cubic * v * v * v)


def odd(v, approximate):
    return np.tanh(inner(v)) if approximate else erf(v * ROOT_HALF)


def plain(x, approximate):
    return 0.5 * f32(x) * (1 + odd(f32(x), approximate))


def only(wanted, function):
    if function != wanted:
        raise kg.Unsupported(f"only {wanted}")


@correct("gelu")
def textbook(x, *, approximate):
    return plain(x, approximate).astype(x.dtype)


@correct("gelu")
def sigmoid_and_erfc(x, *, approximate):
    v = f32(x)
    result = v / (1 + np.exp(-2 * inner(v))) if approximate else v / 2 * erfc(-v * ROOT_HALF)
    return result.astype(x.dtype)


@correct("gelu")
def short_polynomial_and_tanh_by_exp(x, *, approximate):
    v = f32(x)
    if approximate:
        gate = 1 - 2 / (np.exp(2 * inner(v)) + 1)
    else:
        z = np.abs(v) * ROOT_HALF
        t = 1 / (1 + 0.3275911 * z)
        terms = f32([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0])
        gate = np.copysign(1 - np.polyval(terms, t) * np.exp(-z * z), v)
    return (0.5 * v + 0.5 * v * gate).astype(x.dtype)


@fault("gelu", Kind.OPTION, dtypes=["bf16"])
def always_approximate(x, *, approximate):
    return plain(x, True).astype(x.dtype)


@fault("gelu", Kind.UNSTABLE)
def cubic_coefficient_shortened(x, *, approximate):
    v = f32(x)
    result = 0.5 * v * (1 + np.tanh(inner(v, 0.0447))) if approximate else plain(x, False)
    return result.astype(x.dtype)


@fault("gelu", Kind.UNSTABLE)
def tanh_is_inf_over_inf(x, *, approximate):
    grown = np.exp(2 * inner(f32(x)))
    return (f32(x) * (grown / (grown + 1)) if approximate else plain(x, False)).astype(x.dtype)


@fault("gelu", Kind.UNSTABLE)
def halved_last(x, *, approximate):
    return (f32(x) * (1 + odd(f32(x), approximate)) * 0.5).astype(x.dtype)


@fault("gelu", Kind.UNSTABLE)
def gate_never_reaches_zero(x, *, approximate):
    gate = np.maximum(0.5 * (1 + odd(f32(x), approximate)), 2.0**-25)
    return np.where(f32(x) == -np.inf, 0, f32(x) * gate).astype(x.dtype)


@fault("gelu", Kind.NARROW, dtypes=["f16"])
def gate_in_f16(x, *, approximate):
    return (0.5 * f32(x) * (1 + f32(odd(f32(x), approximate).astype(x.dtype)))).astype(x.dtype)


@fault("gelu", Kind.NARROW, dtypes=["bf16"])
def output_truncated(x, *, approximate):
    return truncated(plain(x, approximate), x.dtype)


@fault("gelu", Kind.TAIL)
def nan_lost_in_the_scalar_tail(x, *, approximate):
    result = plain(x, approximate).ravel()
    tail = result[result.size // 4 * 4 :]
    tail[np.isnan(tail)] = 0
    return result.reshape(x.shape).astype(x.dtype)


@fault("gelu", Kind.GRID_LIMIT)
def blocks_past_the_grid_skipped(x, *, approximate):
    result = plain(x, approximate).astype(x.dtype)
    result.flat[65535 * 256 :] = 0
    return result


@fault("gelu", Kind.STRIDES, isolated=True)
def input_taken_as_contiguous(x, *, approximate):
    return plain(dense(x), approximate).astype(x.dtype)


@fault("gelu", Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def offset_in_32_bits(x, *, approximate):
    return plain(wrapped(x, 32), approximate).astype(x.dtype)


edit(
    "gelu",
    Kind.TAIL,
    "cuda_last_block_taken_as_whole",
    "backends/cupy/elementwise.cuh",
    "(block + kThreads * kPieces) * N <= out.columns()",
    "(block + kThreads) * N <= out.columns()",
)
edit(
    "gelu",
    Kind.UNSTABLE,
    "wgsl_coefficient_mistyped",
    "backends/wgpu/activations.wgsl",
    "0.7107068705",
    "0.7107608705",
)


def slope(v, approximate, cubic_factor=3):
    t = odd(v, approximate)
    if approximate:
        bell = (1 - t * t) * (1 + cubic_factor * 0.044715 * v * v)
    else:
        bell = np.exp2(v * v * (-0.5 / np.log(2)).item())
    return 0.5 * (1 + t) + 0.5 * v * bell * ROOT_2_OVER_PI


@correct("gelu_backward")
def one_minus_tanh_squared(dy, x, *, approximate):
    return (f32(dy) * slope(f32(x), approximate)).astype(dy.dtype)


@fault("gelu_backward", Kind.UNSTABLE)
def cubic_not_differentiated(dy, x, *, approximate):
    return (f32(dy) * slope(f32(x), approximate, 1)).astype(dy.dtype)


@fault("gelu_backward", Kind.OPTION)
def slope_of_the_exact_form(dy, x, *, approximate):
    return (f32(dy) * slope(f32(x), False)).astype(dy.dtype)


@fault("gelu_backward", Kind.NARROW, dtypes=["f16"])
def slope_in_f16(dy, x, *, approximate):
    return dy * slope(f32(x), approximate).astype(dy.dtype)


@fault("gelu_backward", Kind.STRIDES, isolated=True)
def gradient_taken_as_contiguous(dy, x, *, approximate):
    return (f32(dense(dy)) * slope(f32(x), approximate)).astype(dy.dtype)


@correct("unary")
def silu_alone(x, *, function):
    only("silu", function)
    return (f32(x) / (1 + np.exp2(f32(x) * -1.4426950408889634))).astype(x.dtype)


@correct("unary")
def elu_without_expm1(x, *, function):
    only("elu", function)
    return np.where(f32(x) > 0, f32(x), np.exp(f32(x)) - 1).astype(x.dtype)


@fault("unary", Kind.UNSTABLE)
def sigmoid_is_inf_over_inf(x, *, function):
    only("sigmoid", function)
    return (np.exp(f32(x)) / (1 + np.exp(f32(x)))).astype(x.dtype)


@fault("unary", Kind.UNSTABLE)
def tanh_cancels_near_zero(x, *, function):
    only("tanh", function)
    return (1 - 2 / (np.exp(2 * f32(x)) + 1)).astype(x.dtype)


@fault("unary", Kind.UNSTABLE)
def step_is_one_at_zero(x, *, function):
    only("step", function)
    return (f32(x) >= 0).astype(x.dtype)


@fault("unary", Kind.NARROW)
def sine_reduced_in_f32(x, *, function):
    only("sin", function)
    return np.sin(np.fmod(f32(x), np.float32(2 * np.pi))).astype(x.dtype)


@fault("unary", Kind.RACE)
def input_read_after_output_written(x, *, function, out):
    only("hardswish", function)
    gate = np.clip(f32(x) + 3, 0, 6) / 6
    out[...] = gate
    out[...] = f32(x) * gate


@fault("unary", Kind.OUTSIDE)
def whole_vector_stored_at_the_end(x, *, function, out):
    only("neg", function)
    result = -x
    overrun(out[..., -1:, :], 4)[...] = 0
    out[...] = result


edit(
    "unary",
    Kind.STRIDES,
    "cuda_input_has_the_outputs_stride",
    "backends/cupy/elementwise.cuh",
    "column * inputs.stride[3]",
    "column * out.stride[3]",
)
edit(
    "unary",
    Kind.UNSTABLE,
    "wgsl_nan_not_restored",
    "backends/wgpu/unary.wgsl",
    "select(evaluate(x), x, is_nan4(x))",
    "evaluate(x)",
)


@correct("binary")
def division_by_reciprocal(a, b, *, function):
    only("div", function)
    return (f32(a) * (1 / f32(b))).astype(a.dtype)


@correct("binary")
def swiglu_multiplies_first(a, b, *, function):
    only("swiglu", function)
    return (f32(a) * f32(b) / (1 + np.exp(-f32(a)))).astype(a.dtype)


@fault("binary", Kind.MAPPING)
def broadcast_by_flat_index(a, b, *, function):
    """Right for a bias along the last axes, and wrong for any other broadcast."""
    only("add", function)
    shape = np.broadcast_shapes(a.shape, b.shape)
    return (f32(a) + np.resize(f32(b), shape)).astype(a.dtype)


@fault("binary", Kind.NARROW, dtypes=["bf16"])
def activation_rounded_before_the_product(a, b, *, function):
    only("swiglu", function)
    return (f32(a) / (1 + np.exp(-f32(a)))).astype(a.dtype) * b


@fault("binary", Kind.OPTION)
def geglu_takes_the_tanh_form(a, b, *, function):
    only("geglu", function)
    return (plain(a, True) * f32(b)).astype(a.dtype)


edit(
    "binary",
    Kind.STRIDES,
    "wgsl_second_operand_has_the_firsts_rows",
    "backends/wgpu/elementwise.wgsl",
    "_b(at_b(row)",
    "_b(at_a(row)",
)


def converted(x, out_dtype):
    return x.astype(kg.DTYPES[out_dtype])


@correct("cast", dtypes=ALL_FORMATS)
def saturating(x, *, out_dtype):
    largest = {"e4m3": 448, "e5m2": 57344}.get(out_dtype)
    return converted(np.clip(f32(x), -largest, largest) if largest else x, out_dtype)


@fault("cast", Kind.QUANTIZATION, dtypes=["f32"])
def ties_away_from_zero(x, *, out_dtype):
    nudged = (x.view(np.uint32) | (np.isfinite(x) & (out_dtype == "bf16"))).view(np.float32)
    return converted(nudged, out_dtype)


@fault("cast", Kind.NARROW, dtypes=["f32"])
def fp8_by_way_of_f16(x, *, out_dtype):
    return converted(x.astype(np.float16) if out_dtype == "e4m3" else x, out_dtype)


@fault("cast", Kind.NARROW, dtypes=["i32"])
def integers_by_way_of_f32(x, *, out_dtype):
    return converted(f32(x), out_dtype)


@fault("cast", Kind.UNSTABLE, dtypes=["f16"])
def sign_of_zero_lost(x, *, out_dtype):
    return converted(f32(x) + 0, out_dtype)


@fault("cast", Kind.UNSTABLE, dtypes=["bf16"])
def f16_saturates(x, *, out_dtype):
    return converted(np.clip(f32(x), -65504, 65504) if out_dtype == "f16" else x, out_dtype)


@fault("cast", Kind.QUANTIZATION, dtypes=["e4m3"])
def subnormals_decoded_as_zero(x, *, out_dtype):
    return converted(f32(x) * ~(np.abs(f32(x)) < 2.0**-6), out_dtype)


edit(
    "cast",
    Kind.QUANTIZATION,
    "wgsl_ties_round_up",
    "harness/wgsl/include/formats.wgsl",
    "bits + odd +",
    "bits + 1u +",
)
