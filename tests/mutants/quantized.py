import gguf
import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy.blocks import FORMATS, decode
from kernelgauge.backends.numpy.matmul_fp4 import decoded
from kernelgauge.backends.numpy.matmul_fp8 import scaled
from kernelgauge.references import blocks, fp4
from tests.mutants import FLOATS, Kind, correct, edit, fault
from tests.mutants._memory import dense, f32, truncated

EVERY = [*FLOATS, *FORMATS]
FP8, FP4 = ["e4m3", "e5m2"], ["nvfp4", "mxfp4"]


def only(format, *names):
    if format not in names:
        raise kg.Unsupported(f"no {format}")


def runs_and_fields(x, format):
    runs = blocks.runs_of(f32(x), format)
    return runs, blocks.choose(runs, format)


def with_codes(fields, codes, format):
    return blocks.pack(blocks.Fields(codes.astype(np.uint8), fields.scale, fields.minimum), format)


def steps_of(runs, fields):
    return np.nan_to_num((runs - fields.minimum) / fields.scale, posinf=0, neginf=0)


# quantize


@correct("quantize")
def the_gguf_package(x, *, format):
    only(format, "q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "mxfp4")
    if x.size == 0:
        return blocks.encode(x, format)
    return gguf.quants.quantize(f32(x), gguf.GGMLQuantizationType[format.upper()])


@correct("quantize")
def divides_by_the_scale(x, *, format):
    only(format, "q4_0", "q4_1", "q5_0", "q5_1")
    runs, fields = runs_and_fields(x, format)
    layout = blocks.FORMATS[format]
    codes = np.floor(steps_of(runs, fields).astype(np.float64) + layout.offset + 0.5)
    return with_codes(fields, np.minimum(codes, len(layout.levels) - 1), format)


@correct("quantize")
def searches_for_a_scale(x, *, format):
    """iq4_nl as GGUF files get it: fifteen scales, each refitted with weights of x²."""
    only(format, "iq4_nl")
    runs, plain = runs_and_fields(x, format)
    levels, weights = blocks.FORMATS[format].levels, runs.astype(np.float64) ** 2
    best, scale, codes = np.zeros(plain.scale.shape), plain.scale, plain.codes
    for trial in range(-7, 8):
        steps = steps_of(runs, plain) * (1 + trial / 127)
        tried = np.digitize(steps, (levels[1:] + levels[:-1]) / 2)
        along = (weights * levels[tried] * runs).sum(-1, keepdims=True)
        fitted = along / (weights * levels[tried] ** 2).sum(-1, keepdims=True)
        better = along * fitted > best
        best, scale = np.where(better, along * fitted, best), np.where(better, fitted, scale)
        codes = np.where(better, tried, codes)
    return blocks.pack(blocks.Fields(codes.astype(np.uint8), scale, plain.minimum), format)


@fault("quantize", Kind.QUANTIZATION)
def ties_go_to_even(x, *, format):
    only(format, "q8_0")
    runs, fields = runs_and_fields(x, format)
    return with_codes(fields, np.rint(steps_of(runs, fields)).astype(np.int8), format)


@fault("quantize", Kind.QUANTIZATION)
def top_code_wraps(x, *, format):
    only(format, "q5_0")
    runs, fields = runs_and_fields(x, format)
    return with_codes(fields, np.where(steps_of(runs, fields) == 16, 0, fields.codes), format)


@fault("quantize", Kind.NARROW)
def codes_from_the_rounded_scale(x, *, format):
    only(format, "q4_1")
    runs, fields = runs_and_fields(x, format)
    rounded = blocks.Fields(fields.codes, f32(fields.scale.astype(np.float16)), fields.minimum)
    return with_codes(fields, np.clip(steps_of(runs, rounded) + 0.5, 0, 15), format)


@fault("quantize", Kind.QUANTIZATION)
def exponent_rounded_to_nearest(x, *, format):
    only(format, "mxfp4")
    runs, fields = runs_and_fields(x, format)
    peak = np.maximum(np.abs(runs).max(-1, keepdims=True), 2.0**-120)
    scale = 2.0 ** np.rint(np.log2(peak / 6))
    return blocks.pack(
        blocks.Fields(fp4.nearest_codes(runs / scale), scale, fields.minimum), format
    )


@fault("quantize", Kind.OPTION)
def global_scale_divides(x, *, format, global_scale):
    return blocks.encode(f32(x) / (global_scale or 1), format)


edit(
    "quantize",
    Kind.UNSTABLE,
    "cuda_zero_block_divides_by_zero",
    "backends/cupy/quantize.cu",
    "scale == 0 ? 0 : 1 / scale",
    "1 / scale",
)


# dequantize


@correct("dequantize", dtypes=FORMATS)
def in_float64_with_a_reciprocal(data, *, format, global_scale, out_dtype):
    values = f32(blocks.decode(data, format)) * np.float32(1 / (global_scale or 1))
    return values.astype(kg.DTYPES[out_dtype])


@fault("dequantize", Kind.NARROW, dtypes=["q8_0"])
def product_in_f16(data, *, format, out_dtype):
    return decode(data, format).astype(np.float16).astype(kg.DTYPES[out_dtype])


@fault("dequantize", Kind.QUANTIZATION, dtypes=["q4_0"])
def subnormal_scales_flushed(data, *, format, out_dtype):
    fields = blocks.unpack(data, format)
    scale = np.where(np.abs(fields.scale) < 2.0**-14, 0, fields.scale)
    return blocks.rows_of(scale * (fields.codes - 8.0)).astype(kg.DTYPES[out_dtype])


@fault("dequantize", Kind.STRIDES, dtypes=FORMATS, isolated=True)
def rows_taken_as_contiguous(data, *, format, out_dtype):
    return decode(dense(data), format).astype(kg.DTYPES[out_dtype])


edit(
    "dequantize",
    Kind.QUANTIZATION,
    "wgsl_one_wrong_table_entry",
    "backends/wgpu/blocks.wgsl",
    "0xf1d9c5b5u",
    "0xf1d9c4b5u",
)


# matmul_quant


@correct("matmul_quant", dtypes=["f32", "f16", "q4_0", "q4_1", "q5_0", "q5_1"])
def unsigned_codes_then_the_offset(a, b, *, format):
    fields = blocks.unpack(a, format)
    offsets = fields.minimum - fields.scale * blocks.FORMATS[format].offset
    parts = (fields.scale * fields.codes, np.repeat(offsets, 32, -1))
    return sum(f32(blocks.rows_of(part)) @ f32(b) for part in parts).astype(b.dtype)


@correct("matmul_quant", dtypes=EVERY, precision=kg.Precision(operands="q8"))
def declared_q8_activations(a, b, *, format):
    rounded = blocks.decode(blocks.encode(np.nan_to_num(f32(b)).mT, "q8_0"), "q8_0").mT
    return (decode(a, format) @ f32(rounded + 0 * f32(b))).astype(b.dtype)


@fault("matmul_quant", Kind.NARROW, dtypes=EVERY)
def weights_rounded_to_f16_undeclared(a, b, *, format):
    return (f32(decode(a, format).astype(np.float16)) @ f32(b)).astype(b.dtype)


@fault("matmul_quant", Kind.TAIL, dtypes=EVERY)
def last_odd_block_of_a_long_row_dropped(a, b, *, format):
    depth = b.shape[-2] if b.shape[-2] < 1024 else b.shape[-2] // 64 * 64
    return (decode(a, format)[..., :depth] @ f32(b)[..., :depth, :]).astype(b.dtype)


@fault("matmul_quant", Kind.MAPPING, dtypes=EVERY)
def groups_taken_modulo(a, b, *, format, grouped):
    if grouped:
        a = np.concatenate([a] * (b.shape[-3] // a.shape[-3]), -3)
    return (decode(a, format) @ f32(b)).astype(b.dtype)


edit(
    "matmul_quant",
    Kind.STRIDES,
    "cuda_rows_taken_as_contiguous",
    "backends/cupy/matmul_quant.cu",
    "weights.stride[2]",
    "weights.columns()",
)


# matmul_moe


def experts_of(a, format):
    return f32(a) if format is None else decode(a, format)


@correct("matmul_moe", dtypes=EVERY)
def one_slot_at_a_time(a, b, ids, *, format):
    return (experts_of(a[ids], format) * f32(b)[:, :, None]).sum(-1).astype(b.dtype)


@fault("matmul_moe", Kind.EMPTY, dtypes=EVERY)
def every_expert_times_a_mask(a, b, ids, *, format):
    """An idle expert's weights still reach the sum, as 0 times NaN."""
    idle = np.setdiff1d(np.arange(len(a)), ids)[:1]
    stray = (0 * experts_of(a[idle], format)).sum()
    return (f32(one_slot_at_a_time(a, b, ids, format=format)) + stray).astype(b.dtype)


@fault("matmul_moe", Kind.MAPPING, dtypes=EVERY)
def every_choice_gets_the_first_input(a, b, ids, *, format):
    return one_slot_at_a_time(a, b[:, :1], ids, format=format)


@fault("matmul_moe", Kind.STRIDES, dtypes=EVERY, isolated=True)
def ids_taken_as_contiguous(a, b, ids, *, format):
    return one_slot_at_a_time(a, b, dense(ids) % len(a), format=format)


edit(
    "matmul_moe",
    Kind.SIZE_PATH,
    "cuda_busy_expert_loses_tokens",
    "backends/cupy/matmul_moe.cu",
    "first < count;",
    "first < lesser(count, 64);",
)


# matmul_fp8


def saturated(values, out_dtype):
    largest = {"e4m3": 448, "e5m2": 57344}.get(out_dtype, np.inf)
    return np.clip(values, -largest, largest).astype(kg.DTYPES[out_dtype])


def summed_in_steps(a, b, a_scale, b_scale, step, keep):
    left, right = scaled(a, a_scale), scaled(b, b_scale)
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for at in range(0, len(b), step):
        total = keep(total + left[:, at : at + step] @ right[at : at + step])
    return total


@correct("matmul_fp8", dtypes=FP8)
def scales_applied_to_each_128_terms(a, b, a_scale, b_scale, *, out_dtype, out_scale):
    down, across = scaled(np.ones(a.shape), a_scale), scaled(np.ones(b.shape), b_scale)
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for at in range(0, len(b), 128):
        total += f32(a[:, at : at + 128]) @ f32(b[at : at + 128]) * (down[:, [at]] * across[at])
    return saturated(total * (out_scale or 1), out_dtype)


@fault("matmul_fp8", Kind.OPTION, dtypes=FP8)
def result_scale_ignored(a, b, a_scale, b_scale, *, out_dtype, out_scale):
    return saturated(scaled(a, a_scale) @ scaled(b, b_scale), out_dtype)


@fault("matmul_fp8", Kind.UNSTABLE, dtypes=FP8)
def nan_in_b_decoded_as_480(a, b, a_scale, b_scale, *, out_dtype):
    b = np.where(np.isnan(f32(b)), 480, f32(b))
    return saturated(scaled(a, a_scale) @ scaled(b, b_scale), out_dtype)


@fault("matmul_fp8", Kind.QUANTIZATION, dtypes=FP8)
def overflow_becomes_nan(a, b, a_scale, b_scale, *, out_dtype):
    return (scaled(a, a_scale) @ scaled(b, b_scale)).astype(kg.DTYPES[out_dtype])


@fault("matmul_fp8", Kind.NARROW, dtypes=FP8, precision=kg.Precision(accumulate="fp8"))
def fast_accumulation_undeclared(a, b, a_scale, b_scale, *, out_dtype):
    """The running sum keeps 14 bits all the way, and is never added into f32."""

    def keep(total):
        return (total.view(np.uint32) & 0xFFFFFC00).view(np.float32)

    return saturated(summed_in_steps(a, b, a_scale, b_scale, 32, keep), out_dtype)


edit(
    "matmul_fp8",
    Kind.SIZE_PATH,
    "cuda_every_split_starts_at_the_first_scale",
    "backends/cupy/matmul_scaled.cu",
    "step_ = step;",
    "step_ = 0;",
)


# matmul_fp4


def fp4_sums(a, b, a_scale, b_scale, format, swizzled=False):
    return decoded(a, a_scale, format, swizzled) @ decoded(b, b_scale, format, swizzled).T


@correct("matmul_fp4", dtypes=FP4)
def alpha_folded_into_the_tokens(a, b, a_scale, b_scale, *, format, alpha, out_dtype):
    left, right = decoded(a, a_scale, format, False) * alpha, decoded(b, b_scale, format, False)
    return (left @ right.T).astype(kg.DTYPES[out_dtype])


@fault("matmul_fp4", Kind.NARROW, dtypes=FP4)
def alpha_applied_after_rounding(a, b, a_scale, b_scale, *, format, alpha, out_dtype):
    dtype = kg.DTYPES[out_dtype]
    return (f32(fp4_sums(a, b, a_scale, b_scale, format).astype(dtype)) * alpha).astype(dtype)


@fault("matmul_fp4", Kind.NARROW, dtypes=FP4)
def result_truncated(a, b, a_scale, b_scale, *, format, alpha, out_dtype):
    return truncated(fp4_sums(a, b, a_scale, b_scale, format) * alpha, kg.DTYPES[out_dtype])


@fault("matmul_fp4", Kind.STALE_MEMORY, dtypes=FP4)
def scale_padding_times_zero(a, b, a_scale, b_scale, *, format, alpha, out_dtype, swizzled):
    sums = fp4_sums(a, b, a_scale, b_scale, format, swizzled)
    padding = 0 * fp4.scale_values(b_scale, format).sum()
    return (sums * alpha + padding).astype(kg.DTYPES[out_dtype])


@fault("matmul_fp4", Kind.SIZE_PATH, dtypes=FP4)
def swapped_order_drops_an_odd_token(a, b, a_scale, b_scale, *, format, alpha, out_dtype, swap_ab):
    sums = fp4_sums(a, b, a_scale, b_scale, format)
    if swap_ab and len(a) > 8:
        sums[len(a) // 2 * 2 :] = 0
    return (sums * alpha).astype(kg.DTYPES[out_dtype])


edit(
    "matmul_fp4",
    Kind.TAIL,
    "wgsl_scale_tiles_not_padded",
    "backends/wgpu/matmul_fp4.wgsl",
    "ceil_div(params.depth, 4u * run_length())",
    "(params.depth / (4u * run_length()))",
)
