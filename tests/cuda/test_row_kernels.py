"""Rings that wrap, and blocks that take many rows or heads, on a small emulated GPU."""

from unittest import mock

import pytest

from kernelgauge import cuda, registry
from kernelgauge.case import parse_axes
from kernelgauge.checker import Checker
from kernelgauge.settings import Settings
from tests.cuda_emulator.plugin import backend
from tests.cuda_emulator.runtime import Emulator

pytestmark = pytest.mark.usefixtures("emulator")

RING = ["cols:150001-rows:3-dtype:bf16-data:needle", "cols:70000-rows:2-data:ramp-out:inplace"]
STAGED = [
    "rows:41-cols:4096-dtype:bf16-data:varied",
    "rows:131-cols:768-dtype:bf16-data:varied",
    "rows:23-cols:4100-data:needle",
    "batch:3-heads:5-rows:50-cols:128-dtype:bf16-x:permuted-dy:padded",
]


@pytest.mark.parametrize("capability", [75, 90])
@pytest.mark.parametrize(
    ("name", "axes", "kernel"),
    [
        *(("cross_entropy_backward", axes, "cross_entropy_backward<") for axes in RING),
        *(("layer_norm_backward", axes, "norm_backward_staged<") for axes in STAGED),
        ("rms_norm_backward", STAGED[0], "norm_backward_staged<"),
        ("softmax", "rows:3-cols:128256-dtype:f16-data:needle", "softmax_ring<"),
        ("softmax", "rows:5-cols:70000-data:hidden-scale:-1.3", "softmax_ring<"),
        ("softmax", "rows:5-cols:20000-data:extreme", "softmax_ring<"),
        ("softmax", "batch:2-heads:2-rows:2-cols:20000-data:nan-x:permuted", "softmax_ring<"),
        ("rope", "heads:9-tokens:3-size:2112-kept:48", "rope<kg::f16, 8, false>"),
        ("rope", "heads:70-size:1030-kept:2-interleaved:on", "rope<kg::f16, 1, true>"),
        ("rope_positions", "heads:28-size:128-x:permuted", "rope_positions<kg::f16, 8, false>"),
        ("rope_positions", "heads:70-size:128-kept:48-interleaved:on", "rope_positions<"),
    ],
)
def test_a_small_gpu_passes(monkeypatch, capability, name, axes, kernel):
    monkeypatch.setattr(backend, "runtime", Emulator(capability, multiprocessors=2))
    op, real = registry.op(name), cuda.Module.launch
    with (
        mock.patch.object(cuda.Module, "launch", autospec=True, side_effect=real) as spy,
        Checker(Settings(isolate=False)) as checker,
    ):
        check = checker.check(op, parse_axes(op.case, axes), backend.name)
    assert check.status == "pass", check.reason
    assert any(call.args[1].startswith(kernel) for call in spy.call_args_list)
