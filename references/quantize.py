"""Floats to block formats. The output is taken apart and judged field by field, run by run."""

import numpy as np

from kernelgauge.references import blocks, fp4
from kernelgauge.references.approx import Approx
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import FLOATS, Array, wide

# A value in steps of its scale comes from a subtraction, two divisions and a product, each of
# which may be 2.5 ULP off: under 16 ULP in all, of the largest level.
_SLACK = 2.0**-20
_HALF = FLOATS["f16"]


def quantize(x: Array, *, format: str, global_scale: float | None = None) -> Expected:
    """`x [..., K]`, within f16's range, as u8 `[..., blocks * bytes]` laid out as in a GGUF file.

    q4_0, q4_1, q5_0, q5_1 and q8_0 must have the bytes that ggml's reference quantizer gives,
    except that a value within f32 rounding of a tie may go either way. Exact ties may not.

    The other formats have several right encodings, so their reconstruction is judged. iq4_nl must
    be as close as the nearest levels are under the scale `peak / -127`, by squared error, plain or
    weighted by x². mxfp4's scale is `2^(floor(log2(peak)) - 2)` or `peak / 6` rounded up to a power
    of two. nvfp4 encodes `x * global_scale`, with the e4m3 scale nearest to `peak / 6`. In both,
    each value takes a nearest level, and the largest if it is out of range.

    A failure's index is `[..., run, field]`: the scale and other fields first, then the values.
    """
    runs = blocks.runs_of(wide(x) * (1.0 if global_scale is None else global_scale), format)
    if format in fp4.RUN:
        return _nearest_levels(runs, format)
    return _close_enough(runs, format) if format == "iq4_nl" else _as_ggml(runs, format)


def _reconstruction(data: Array, block_format: str) -> Array:
    return blocks.runs_of(blocks.decode(data, block_format), block_format)


def _as_ggml(runs: Array, block_format: str) -> Expected:
    """The fields are the scale, the minimum and each value's level."""
    levels = blocks.FORMATS[block_format].levels

    def listed(fields: blocks.Fields, stretch: float = 1.0) -> Array:
        scale = _HALF.round(wide(fields.scale) * stretch)
        return np.concatenate([scale, _HALF.round(wide(fields.minimum)), levels[fields.codes]], -1)

    narrow = runs.astype(np.float32)
    plain = blocks.choose(narrow, block_format)
    # No step rounds if the scale is a power of two and the values are halves of it.
    halves = 2 * runs / plain.scale
    exact = (np.abs(np.frexp(plain.scale)[0]) == 0.5) & (halves == np.rint(halves))
    nudge = np.where(exact.all(-1, keepdims=True), 0.0, _SLACK * np.abs(levels).max())
    # Dividing by 8 or 16 is exact.
    slack = 0.0 if blocks.FORMATS[block_format].offset else _SLACK
    lower, upper = (
        listed(blocks.choose(narrow, block_format, side * nudge), 1 + side * slack)
        for side in (-1, 1)
    )
    return Expected(
        Approx(lower),
        None,
        alternative=upper,
        decode=lambda data: listed(blocks.unpack(data, block_format)),
    )


def _close_enough(runs: Array, block_format: str) -> Expected:
    """The fields are the error's excess over the plain encoding's, and each decoded value."""
    peak = np.abs(runs).max(-1, keepdims=True)
    plain = blocks.choose(runs.astype(np.float32), block_format)
    baseline = plain.scale * blocks.FORMATS[block_format].levels[plain.codes]
    weightings = np.stack([np.ones_like(runs), np.square(runs) + (peak == 0)])
    weightings /= weightings.sum(-1, keepdims=True)

    def distances(values: Array) -> Array:
        return np.asarray(np.sqrt((weightings * np.square(values - runs)).sum(-1, keepdims=True)))

    def listed(data: Array) -> Array:
        values = _reconstruction(data, block_format)
        excess = np.maximum((distances(values) - distances(baseline)).min(0), 0.0)
        return np.concatenate([excess, values], -1)

    # Rounding the scale to f16 moves every value by this much at most.
    stored_scale = 2 * _HALF.unit * peak + 127 * _HALF.smallest_subnormal / 2
    # Weighting by x² hides a small value's code. Half the widest gap is 12 levels and the top is
    # 14 short of the bottom, and a search for a better scale moves a level by no more than either.
    each = np.broadcast_to(peak * 28 / 113, runs.shape)
    bound = np.concatenate([np.zeros_like(peak), each], -1) + stored_scale
    value = np.concatenate([np.zeros_like(peak), runs], -1)
    return Expected(Approx(value, lambda _: bound), None, decode=listed)


def _nearest_levels(runs: Array, fp4_format: str) -> Expected:
    """The fields are the scale, and how much further each value is than its nearest level."""
    peak = np.abs(runs).max(-1, keepdims=True)
    if fp4_format == "nvfp4":
        scales = [fp4.scale_for(peak * (1 + side * _SLACK), fp4_format) for side in (-1, 1)]
    else:
        # Rounding up doubles the scale exactly where the peak would be clipped.
        low = fp4.scale_for(peak, fp4_format)
        scales = [low, np.where(peak * (1 + _SLACK) > fp4.LARGEST * low, 2 * low, low)]

    def listed(data: Array) -> Array:
        scale = blocks.unpack(data, fp4_format).scale
        nearest = scale * fp4.E2M1[fp4.nearest_codes(np.nan_to_num(runs / scale))]
        excess = np.abs(_reconstruction(data, fp4_format) - runs) - np.abs(nearest - runs)
        # Any scale will do for zeros.
        return np.concatenate([np.where(peak == 0, 0.0, scale), excess], -1)

    lower, upper = (np.concatenate([s * (peak > 0), np.zeros_like(runs)], -1) for s in scales)
    bound = np.concatenate([np.zeros_like(peak), 2 * _SLACK * np.abs(runs)], -1)
    return Expected(Approx(lower, lambda _: bound), None, alternative=upper, decode=listed)
