"""The real library's verdicts. CI also runs the whole quick tier on it."""

import random

import pytest

from kernelgauge import registry
from kernelgauge.backends.ggml import backend
from kernelgauge.checker import Checker
from kernelgauge.defects import read_defects
from kernelgauge.settings import Settings

# For each recorded defect: the op, a case that triggers it, and its nearest that does not.
TRIGGERS = {
    "softmax-empty-row": ("softmax", "mask:f16-hiding:rows", "mask:f16-hiding:head"),
    "attention-softcap-counts-padding": (
        "attention",
        "lq:64-lk:45-dtype:f32-softcap:5",
        "lq:63-lk:45-dtype:f32-softcap:5",
    ),
    "attention-tile-drops-nan": (
        "attention",
        "lq:64-lk:45-dtype:f32-data:nan",
        "lq:64-lk:64-dtype:f32-data:nan",
    ),
    "im2col-ignores-row-stride": ("im2col", "x:padded", "x:offset1"),
    "im2col-32-bit-strides": ("im2col", "dtype:f16-x:far31", "dtype:f16-out:far31"),
    "softmax-backward-single-row-stride": (
        "softmax_backward",
        "batch:2-heads:3-rows:1-x:transposed",
        "batch:2-heads:3-rows:1",
    ),
    "rope-reads-past-divisors": ("rope_positions", "size:80-kept:48-divisors:on", "divisors:on"),
    "q8-activations-drop-nan": ("matmul_quant", "n:40-data:nan", "n:40"),
    "q8-activations-drop-nan-in-experts": (
        "matmul_moe",
        "tokens:40-weights:q4_0-data:nan",
        "tokens:40-data:nan",
    ),
    "geglu-drops-nan": (
        "binary",
        "rows:200-cols:8-data:nan-function:geglu_tanh",
        "rows:200-cols:8-data:nan-function:geglu",
    ),
    "nvfp4-scale-skips-top-binade": (
        "quantize",
        "format:nvfp4-blocks:16-data:large",
        "format:mxfp4-blocks:16-data:large",
    ),
    "nvfp4-scale-stays-subnormal": (
        "quantize",
        "format:nvfp4-rows:99-blocks:16-data:zeros",
        "format:mxfp4-rows:99-blocks:16-data:zeros",
    ),
}
# Whether stale bytes differ between two runs depends on what the stack held.
UNPREDICTABLE = {"iq4-nl-zero-block-is-stale"}


@pytest.fixture(scope="module")
def checker(ggml):
    with Checker(Settings(backends=("ggml",), guard_pages=True)) as checker:
        yield checker


@pytest.mark.parametrize("name", backend.ops)
def test_every_op_runs_and_nothing_aborts(checker, name):
    op = registry.op(name)
    small = [case for case in op.cases("quick") if case.elements() < 20_000]
    cases = [op.case(), *random.Random(0).sample(small, 12)]
    checks = [checker.check(op, case, "ggml") for case in cases]
    assert [check for check in checks if check.status.is_failure] == []
    assert any(check.status == "pass" for check in checks)


@pytest.mark.parametrize("defect", TRIGGERS)
def test_a_known_defect_selects_its_trigger_and_not_its_neighbour(checker, defect):
    name, *axes = TRIGGERS[defect]
    op = registry.op(name)
    trigger, neighbour = (checker.check(op, op.parse(each), "ggml") for each in axes)
    assert (trigger.status, trigger.defect) == ("known", f"ggml-{defect}")
    assert (neighbour.status, neighbour.defect) == ("pass", None)


def test_every_known_defect_is_tried():
    recorded = {defect.id for defect in read_defects() if "ggml" in defect.backends}
    assert recorded == {f"ggml-{name}" for name in {*TRIGGERS, *UNPREDICTABLE}}
