"""LayerNorm: its inputs and its benchmarks. The cases are those of every norm, with a bias."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.layer_norm import layer_norm
from kernelgauge.suites import _norms, _rows


@dataclass(frozen=True, kw_only=True)
class LayerNorm(_norms.Norm):
    b: str = "contiguous"


def inputs(case: LayerNorm, rng: Generator) -> kg.Call:
    arguments = _norms.forward_arguments(case, rng)
    arguments["bias"] = _norms.parameter(case, rng, case.b)
    return kg.Call(arguments, _rows.output(case.out, arguments["x"], "x"))


OP = kg.Op(
    reference=layer_norm,
    case=LayerNorm,
    inputs=inputs,
    quick=_norms.quick({**_norms.FORWARD_LAYOUTS, "b": _rows.VECTOR_LAYOUTS}),
    full=_rows.crossed(_norms.DATA),
    huge=[_rows.far_offsets("x", "out"), _rows.billions()],
    benchmarks=_norms.benchmarks(
        LayerNorm,
        ("GPT-2 training, 65536 tokens", 65536, 768),
        ("Whisper-large encoder, 16 clips", 24000, 1280),
        ("GPT-3 prefill, 4096 tokens", 4096, 12288),
    ),
    sample=kg.sample_rows("x"),
)
