"""Quantizing into block formats: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.blocks import FORMATS, BlockFormat
from kernelgauge.references.formats import stored
from kernelgauge.references.quantize import quantize
from kernelgauge.suites import _conversion, _quantized


@dataclass(frozen=True, kw_only=True)
class Quantize(_conversion.Conversion):
    """`dtype` is the input's."""


def _ties(rng: Generator, count: int, layout: BlockFormat) -> kg.Array:
    """Every level and every midpoint of two, in runs whose scale is a power of two."""
    levels = np.unique(layout.levels[layout.levels > -128])
    runs = rng.choice([*levels, *(levels[1:] + levels[:-1]) / 2], (count, layout.run))
    # With an offset, the last value equals the peak but for its sign. It must saturate.
    runs[:, 0], runs[:, -1] = levels[0], -levels[0] if layout.offset else levels[-1]
    factors = draw.signs(rng, (count, 1)) * 2.0 ** rng.integers(-4, 4, (count, 1))
    return np.asarray(rng.permuted(runs, axis=1) * factors)


def values(rng: Generator, case: Quantize) -> kg.Array:
    if case.data == "normal":
        return draw.normal(rng, case.float_shape, case.dtype)
    layout = FORMATS[case.format]
    count = math.prod(case.float_shape) // layout.run
    runs, each = rng.uniform(-1, 1, (count, layout.run)), (count, 1)
    if case.data == "ties":
        runs = _ties(rng, count, layout)
    elif case.data == "needle":  # the peak takes each position in turn
        runs[np.arange(count), np.arange(count) % layout.run] = 3 * draw.signs(rng, (count,))
    elif case.data == "binade":  # peaks on a power of two, just under one, and all the way between
        peaks = rng.choice([1.0, 1.5, 2 - 2.0**-7, *np.linspace(1.02, 1.98, 9)], each)
        runs *= peaks * 2.0 ** rng.integers(-3, 4, each) / np.abs(runs).max(1, keepdims=True)
    elif case.data == "shifted":
        runs += 100 * draw.signs(rng, each)
    elif case.data == "zeros":  # runs of zeros, constant runs, and runs with one value
        runs[0::4], runs[1::4], runs[2::4, 1:] = 0.0, runs[1::4, :1], -0.0
    elif case.data == "tiny":  # scales that are subnormal or round to zero
        runs *= 2.0 ** -rng.integers(4, 30, each)
    elif case.data == "large":  # minimums near the end of f16; nvfp4's scale saturates
        runs *= 65000 / 2.0 ** rng.integers(0, 8, each)
    return stored(runs.reshape(case.float_shape), case.dtype)


def inputs(case: Quantize, rng: Generator) -> kg.Call:
    x = kg.Tensor(values(rng, case), case.floats, repeat=case.repeat)
    out = kg.Output(case.packed_shape, "u8", case.packed, repeat=case.repeat)
    return kg.Call({"x": x, **case.options}, out)


DATA = ("normal", "ties", "needle", "binade", "shifted", "zeros", "tiny", "large")

OP = kg.Op(
    reference=quantize,
    case=Quantize,
    inputs=inputs,
    quick=_conversion.quick(DATA, kg.LAYOUTS, _quantized.OUTPUT_LAYOUTS),
    full=_conversion.FULL,
    huge=_conversion.HUGE,
    benchmarks=_conversion.benchmarks(Quantize),
    sample=kg.sample_rows("x"),
)
