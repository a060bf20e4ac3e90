from dataclasses import replace

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.backends.numpy.softmax import softmax
from kernelgauge.execution import Outcome
from kernelgauge.references.expected import exactly, rounded
from kernelgauge.references.precision import BeyondPrecision
from kernelgauge.reports.results import UNBOUNDED_RATIO
from kernelgauge.trial import Trial
from kernelgauge.verdict import judge

INF, NAN = np.inf, np.nan


def passes(got, expected, dtype="f16", **declared):
    judgement = judge("out", np.array(got, kg.DTYPES[dtype]), expected, kg.Precision(**declared))
    assert 0 <= judgement.ratio <= UNBOUNDED_RATIO
    assert (judgement.mismatch is None) == (judgement.ratio <= 1)
    return judgement.mismatch is None


def in_f16(*values):
    return rounded(np.array(values), "f16")


@pytest.mark.parametrize("true", [1.0, INF, -INF, NAN])
@pytest.mark.parametrize("got", [1.0, INF, -INF, NAN])
def test_nan_and_inf_must_match_both_ways(got, true):
    assert passes([got, 2], in_f16(true, 2)) == (str(got) == str(true))
    assert not passes([got, 3], in_f16(true, 2))


@pytest.mark.parametrize(
    ("true", "right"),
    [(65504.0, 65504), (65519.0, 65504), (65521.0, INF), (1e9, INF), (-1e9, -INF)],
)
def test_overflow_rounds_to_inf_where_the_format_does(true, right):
    assert [got for got in (65504, INF, -INF) if passes([got], in_f16(true))] == [right]


def test_only_the_nearest_neighbour_passes_unless_either_is_declared():
    step = 2.0**-10
    neighbours, true = [1 - step, 1, 1 + step, 1 + 2 * step], in_f16(1 + 0.3 * step)
    assert [passes([got], true) for got in neighbours] == [False, True, False, False]
    either = [passes([got], true, rounding="any") for got in neighbours]
    assert either == [False, True, True, False]


def test_a_flushed_subnormal_must_be_declared():
    true = rounded(np.array([1e-40]), "f32")
    assert not passes([0], true, "f32")
    assert passes([0], true, "f32", flush_to_zero=True)


def test_the_sign_of_zero_counts_only_where_values_are_moved():
    assert passes([0.0], in_f16(-0.0))
    assert passes([-0.0], exactly(np.array([-0.0])))
    assert not passes([0.0], exactly(np.array([-0.0])))


def test_a_nan_with_a_finite_alternative_hides_no_other_error():
    either = replace(in_f16(NAN, 2), alternative=np.array([0.0, 2.0]))
    assert passes([0, 2], either)
    assert passes([NAN, 2], either)
    assert not passes([1, 2], either)
    assert not passes([NAN, 3], either)


def test_an_empty_output_passes():
    assert passes([], in_f16())


def test_finite_only_cannot_judge_an_infinite_result():
    with pytest.raises(BeyondPrecision):
        passes([INF], in_f16(INF), finite_only=True)


def test_finite_only_declines_special_inputs_and_no_others(check):
    declared = {"op": registry.op("softmax"), "precision": kg.Precision(finite_only=True)}
    assert check(softmax, "data:nan", **declared).status == "unsupported"
    assert check(softmax, "", **declared).status == "pass"


def test_a_declaration_widens_the_bound_by_its_cost_and_no_more(check):
    def through(dtype):
        return lambda x, *, gain: (x * gain).astype(kg.DTYPES[dtype]).astype(x.dtype)

    declared = kg.Precision(intermediate="f16")
    assert check(through("f16")).fault == "wrong values"
    assert check(through("f16"), precision=declared).status == "pass"
    assert check(through("f16"), precision=lambda x: declared).precision == "intermediate=f16"
    assert check(through("bf16"), precision=declared).fault == "wrong values"


def test_two_runs_that_differ_in_the_sign_of_a_zero_are_not_repeatable(toy):
    x = kg.Tensor(np.zeros((3, 8), np.float32))
    trial = Trial(toy, toy.parse(""), 0, saved=kg.Call({"x": x, "gain": 1.5}, x.like()))
    runs = ({"out": x.values}, {"out": -x.values})
    assert trial.verdict(Outcome(kg.Precision(), runs)).fault == "not repeatable"


def test_a_reference_that_raises_is_a_failure_of_the_op(check, toy, monkeypatch):
    monkeypatch.setitem(toy.reference.__globals__, "given", None)
    failed = check(lambda x, *, gain: x * gain)
    assert (failed.status, failed.fault) == ("fail", "broken op")


def test_a_mismatch_names_the_worst_element_and_the_extent():
    got = np.ones((2, 4, 80), np.float32)
    got[:, 2, 64:72], got[1, 2, 70] = 2, 5
    found = judge("y", got, rounded(np.ones(got.shape), "f32"), kg.Precision()).mismatch
    assert (found.index, found.got, found.expected) == ((1, 2, 70), "5", "1")
    assert (found.wrong, found.total, found.where) == (16, 640, "[all, 2, 64..71]")
    assert [row != "0" * 32 for row in found.picture] == [False, False, True, False] * 2
