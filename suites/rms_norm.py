"""RMSNorm: its inputs and its benchmarks. The cases are those of every norm."""

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.rms_norm import rms_norm
from kernelgauge.suites import _norms, _rows


def inputs(case: _norms.Norm, rng: Generator) -> kg.Call:
    arguments = _norms.forward_arguments(case, rng)
    return kg.Call(arguments, _rows.output(case.out, arguments["x"], "x"))


OP = kg.Op(
    reference=rms_norm,
    case=_norms.Norm,
    inputs=inputs,
    quick=_norms.quick(_norms.FORWARD_LAYOUTS),
    full=_rows.crossed(_norms.DATA),
    huge=[_rows.far_offsets("x", "out"), _rows.billions()],
    benchmarks=_norms.benchmarks(
        _norms.Norm,
        ("Llama-3-8B prefill, 8192 tokens", 8192, 4096),
        ("DeepSeek-V3 prefill, 8192 tokens", 8192, 7168),
        ("Qwen3 query norm, 32 heads of 8192 tokens", 262144, 128),
        ("Llama-3-70B decode, 32 tokens", 32, 8192),
    ),
    sample=kg.sample_rows("x"),
)
