"""Decoding block formats: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.dequantize import dequantize
from kernelgauge.suites import _conversion, _quantized


@dataclass(frozen=True, kw_only=True)
class Dequantize(_conversion.Conversion):
    """`dtype` is the output's."""


def inputs(case: Dequantize, rng: Generator) -> kg.Call:
    blocks = _quantized.weights(rng, case.float_shape, case.format, case.data)
    data = kg.Tensor(blocks, case.packed, format=case.format, repeat=case.repeat)
    out = kg.Output(case.float_shape, case.dtype, case.floats, repeat=case.repeat)
    return kg.Call({"data": data, "out_dtype": case.dtype, **case.options}, out)


DATA = ("normal", "exact", "positive", "wide")

OP = kg.Op(
    reference=dequantize,
    case=Dequantize,
    inputs=inputs,
    quick=_conversion.quick(DATA, kg.OUTPUT_LAYOUTS, _quantized.LAYOUTS),
    full=_conversion.FULL,
    huge=_conversion.HUGE,
    benchmarks=_conversion.benchmarks(Dequantize),
    sample=kg.sample_rows("data"),
)
