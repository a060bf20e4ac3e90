"""LayerNorm's gradients. The cases and inputs are those of every norm."""

import kernelgauge as kg
from kernelgauge.references.layer_norm_backward import layer_norm_backward
from kernelgauge.suites import _norms, _rows

OP = kg.Op(
    reference=layer_norm_backward,
    case=_norms.NormBackward,
    inputs=_norms.backward_inputs("dweight", "dbias"),
    quick=[*_norms.quick(_norms.BACKWARD_LAYOUTS), _norms.MANY_ROWS, _norms.FETCHED_AHEAD],
    full=_rows.crossed(_norms.DATA),
    huge=[_rows.far_offsets("dy", "x", "out")],
    benchmarks=_norms.benchmarks(
        _norms.NormBackward,
        ("GPT-2 training, 65536 tokens", 65536, 768),
        ("Pythia-6.9B training, 16384 tokens", 16384, 4096),
    ),
    sample=_norms.sample_dx,
)
