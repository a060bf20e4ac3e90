import numpy as np

import kernelgauge as kg
from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import dense, f32


def turned(x, turn, interleaved):
    """x, with its pairs multiplied by the complex numbers `turn`."""
    pair = np.arange(turn.shape[-1])
    first, second = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + len(pair))
    result = f32(x).copy()
    a, b = result[..., first], result[..., second]
    result[..., first] = a * turn.real - b * turn.imag
    result[..., second] = b * turn.real + a * turn.imag
    return result.astype(x.dtype)


@correct("rope_backward")
def conjugate(dy, cos, sin, *, interleaved):
    return turned(dy, cos - 1j * sin, interleaved)


@fault("rope_backward", Kind.OPTION)
def turned_forward(dy, cos, sin, *, interleaved):
    return turned(dy, cos + 1j * sin, interleaved)


@fault("rope_backward", Kind.UNSTABLE)
def inverse_and_not_transpose(dy, cos, sin, *, interleaved):
    """The two are the same only if the tables have an amplitude of 1."""
    return turned(dy, 1 / (cos + 1j * sin), interleaved)


@fault("rope_backward", Kind.STRIDES, isolated=True)
def gradient_taken_as_contiguous(dy, cos, sin, *, interleaved):
    return turned(dense(dy), cos - 1j * sin, interleaved)


def angles(positions, rotary_dim, base):
    return f32(positions)[:, None] * base ** (f32(np.arange(rotary_dim // 2)) * (-2 / rotary_dim))


@correct("rope_positions")
def angle_multiplied_pair_by_pair(x, positions, *, interleaved, rotary_dim, base, frequency_scale):
    factors = np.full((len(positions), rotary_dim // 2), np.float32(base) ** f32(-2 / rotary_dim))
    factors[:, 0] = positions
    return turned(x, np.exp(1j * (np.cumprod(factors, -1) * frequency_scale)), interleaved)


@correct("rope_positions")
def frequency_by_exp_and_log(x, positions, *, interleaved, rotary_dim, base):
    frequency = np.exp(-f32(np.arange(0, rotary_dim, 2)) * np.log(f32(base)) / rotary_dim)
    return turned(x, np.exp(1j * f32(positions)[:, None] * frequency), interleaved)


@fault("rope_positions", Kind.NARROW)
def positions_in_16_bits(x, positions, *, interleaved, rotary_dim, base):
    return turned(x, np.exp(1j * angles(positions & 0xFFFF, rotary_dim, base)), interleaved)


@fault("rope_positions", Kind.NARROW)
def frequencies_in_f16(x, positions, *, interleaved, rotary_dim, base):
    frequency = f32(angles([1], rotary_dim, base).astype(np.float16))
    return turned(x, np.exp(1j * f32(positions)[:, None] * frequency), interleaved)


@fault("rope_positions", Kind.STRIDES, dtypes=["bf16"], isolated=True)
def bf16_input_taken_as_contiguous(x, positions, *, interleaved, rotary_dim, base):
    return turned(dense(x), np.exp(1j * angles(positions, rotary_dim, base)), interleaved)


@fault("rope_positions", Kind.MAPPING)
def positions_taken_as_consecutive(x, positions, *, interleaved, rotary_dim, base):
    counted = positions[0] + np.arange(len(positions))
    return turned(x, np.exp(1j * angles(counted, rotary_dim, base)), interleaved)


@fault("rope_positions", Kind.OPTION)
def exponent_over_the_whole_head(x, positions, *, interleaved, rotary_dim, base):
    angle = angles(positions, x.shape[-1], base)[:, : rotary_dim // 2]
    return turned(x, np.exp(1j * angle), interleaved)


edit(
    "rope_positions",
    Kind.OPTION,
    "cuda_yarn_ramp_not_clipped",
    "backends/cupy/rope_positions.cu",
    "__saturatef((pair - ramp_start) * ramp_slope)",
    "fminf((pair - ramp_start) * ramp_slope, 1)",
)


def slopes(heads, max_bias):
    whole = 1 << (heads.bit_length() - 1)
    first = np.cumprod(np.full(whole, 2 ** (-max_bias / whole), np.float32))
    between = np.cumprod(np.full(2 * whole, 2 ** (-max_bias / whole / 2), np.float32))[::2]
    return np.concatenate([first, between])[:heads]


@correct("alibi_slopes")
def running_product(*, heads, max_bias):
    return slopes(heads, max_bias)


@fault("alibi_slopes", Kind.MAPPING)
def any_count_taken_as_a_power_of_two(*, heads, max_bias):
    return f32(2 ** (-max_bias * np.arange(1, heads + 1) / heads))


@fault("alibi_slopes", Kind.OPTION)
def bias_is_always_eight(*, heads, max_bias):
    return slopes(heads, 8)


@fault("alibi_slopes", Kind.NARROW)
def slopes_in_bf16(*, heads, max_bias):
    return f32(slopes(heads, max_bias).astype(kg.DTYPES["bf16"]))
