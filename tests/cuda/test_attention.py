"""The attention kernel that each problem gets, on emulated GPUs with more or less shared memory."""

from unittest import mock

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import cuda, registry
from kernelgauge.backends.cupy.attention_problem import Problem, Scoring
from kernelgauge.trial import Trial
from kernelgauge.verdict import judge
from tests.cuda_emulator.runtime import Emulator

pytestmark = pytest.mark.usefixtures("emulator")


def on_device(_, tensor):
    array = cuda.empty(tensor.values.shape, kg.dtype_name(tensor.values.dtype))
    array[...] = tensor.values
    return array


@pytest.mark.parametrize(
    ("capability", "name", "axes", "path"),
    [
        (90, "attention", "ratio:7-lq:1-lk:700", "> merge_states"),
        # Rings that wrap around, with both of a thread's rows in use and with one.
        (90, "attention", "batch:1-ratio:4-lq:3-lk:3300-dk:128-dv:128-causal:on", "attend_decode"),
        (90, "paged_attention", "lk:3300-dk:128-dv:128-kv:e4m3-window:3000", "attend_decode"),
        (90, "attention", "batch:1-kv_heads:1-ratio:16-lq:1-lk:900-dk:576-dv:512", "256, 16, 1>"),
        (90, "attention", "ratio:3-lq:50-lk:150-causal:on-lse:on", "64, 64, 128>"),
        (75, "attention", "ratio:4-lq:1-lk:300-dk:128-dv:128", "128, 128, 16, 1>"),
        (75, "attention", "dtype:bf16-sinks:on", "attend_fma<16>"),
        (80, "paged_attention", "lk:900-page:5-dtype:bf16-kv:e4m3", "decode<kg::bf16, kg::e4m3"),
        (75, "attention_backward", "ratio:2-lq:70-lk:90-causal:on", "backward_mma<kg::f16, 64"),
    ],
)
def test_each_path_is_within_the_bound(capability, name, axes, path):
    op = registry.op(name)
    trial = Trial(op, op.parse(axes), seed=0)
    (kernel,) = registry.backend("cupy").kernels(name)
    results = {n: cuda.empty(o.shape, o.dtype) for n, o in trial.call.results.items()}
    out = tuple(results.values()) if len(results) > 1 else results["out"]
    real = cuda.Module.launch
    with (
        cuda.use_runtime(Emulator(capability, multiprocessors=8)),
        mock.patch.object(cuda.Module, "launch", autospec=True, side_effect=real) as spy,
    ):
        kernel.bind(trial.call.substituted(on_device), out)()
    assert path in " ".join(call.args[1] for call in spy.call_args_list)
    for output, got in results.items():
        assert judge(output, np.asarray(got), trial.expected[output], kernel.declaration).ratio <= 1


def test_positions_that_would_overflow_32_bits_are_refused():
    q = cuda.tensor(cuda.empty((1, 1, 1, 8), "f16"))
    keys = q.broadcast_to((1, 1, 2**29 + 1, 8))
    with pytest.raises(kg.Unsupported, match="keys"):
        Problem(q=q, k=keys, v=keys, out=q, scoring=Scoring(scale=1.0))
