"""RMSNorm's gradients. The cases and inputs are those of every norm."""

import kernelgauge as kg
from kernelgauge.references.rms_norm_backward import rms_norm_backward
from kernelgauge.suites import _norms, _rows

OP = kg.Op(
    reference=rms_norm_backward,
    case=_norms.NormBackward,
    inputs=_norms.backward_inputs("dweight"),
    quick=[*_norms.quick(_norms.BACKWARD_LAYOUTS), _norms.MANY_ROWS, _norms.FETCHED_AHEAD],
    full=_rows.crossed(_norms.DATA),
    huge=[_rows.far_offsets("dy", "x", "out")],
    benchmarks=_norms.benchmarks(
        _norms.NormBackward,
        ("Llama-3-8B training, 16384 tokens", 16384, 4096),
        ("Llama-3-70B training, 8192 tokens", 8192, 8192),
        ("Qwen3 query norm, 32 heads of 8192 tokens", 262144, 128),
    ),
    sample=_norms.sample_dx,
)
