import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgauge.reports.findings import findings
from kernelgauge.reports.results import Check, Status

AXES = {
    "dtype": ["f32", "f16", "bf16"],
    "lq": [1, 7, 40, 64, 200],
    "lk": [1, 17, 24, 31, 32, 33, 48, 64, 65, 97, 128, 129, 4096],
    "k": ["dense", "padded", "transposed", "step2", "expanded"],
    "causal": [False, True],
    "scale": [0.125, -0.5],
}
PRODUCT = [dict(zip(AXES, values, strict=True)) for values in itertools.product(*AXES.values())]
SPARSE = random.Random("cases").sample(PRODUCT, 400)


def check(axes, status=Status.FAIL, **more):
    case = "attention[" + "-".join(f"{name}:{value}" for name, value in axes.items()) + "]"
    return Check(op="attention", case=case, status=status, axes=axes, **{"backend": "a", **more})


def run(fails, cases=SPARSE, **more):
    return [check(axes, **more) if fails(**axes) else check(axes, Status.PASS) for axes in cases]


@pytest.mark.parametrize("cases", [PRODUCT, SPARSE], ids=["product", "sparse"])
@pytest.mark.parametrize(
    ("fails", "condition"),
    [
        (lambda dtype, lk, **_: dtype == "bf16" and lk % 32 == 1, "dtype = bf16 and lk % 32 == 1"),
        (lambda lk, **_: lk % 16 != 0, "lk % 16 != 0"),
        (lambda lk, **_: lk > 100, "lk >= 128"),
        (lambda dtype, **_: dtype != "f32", "dtype != f32"),
        (lambda k, **_: k in ("step2", "transposed"), "k in (step2, transposed)"),
        (lambda lq, lk, causal, **_: causal and lq > lk, "causal = true and lq > lk"),
        (lambda scale, **_: scale < 0, "scale = -0.5"),
        (lambda **_: True, "every case that ran"),
    ],
)
def test_one_bug_is_one_finding_with_its_trigger(cases, fails, condition):
    (finding,) = findings(run(fails, cases))
    assert finding.condition == condition
    assert len(finding.checks) == sum(fails(**axes) for axes in cases)


@pytest.mark.parametrize("cases", [PRODUCT, SPARSE], ids=["product", "sparse"])
def test_two_bugs_with_one_symptom_are_two_findings(cases):
    def fails(dtype, lk, k, causal, **_):
        return (dtype == "bf16" and lk % 32 == 1) or (k == "expanded" and causal)

    conditions = {finding.condition for finding in findings(run(fails, cases))}
    assert conditions == {"dtype = bf16 and lk % 32 == 1", "k = expanded and causal = true"}


@pytest.mark.parametrize("seed", range(10))
def test_failures_at_random_get_no_condition(seed):
    chance = random.Random(seed)
    (finding,) = findings(run(lambda **_: chance.random() < 0.1))
    assert finding.condition == ""


def test_a_condition_that_passes_also_meet_says_so():
    chance = random.Random(1)
    checks = run(lambda dtype, **_: dtype == "f16" and chance.random() < 0.6)
    passing = sum(one.status is Status.PASS and one.axes["dtype"] == "f16" for one in checks)
    (finding,) = findings(checks)
    assert finding.passing == passing
    assert finding.condition == f"dtype = f16 (but {passing} of the cases like this passed)"


def test_the_ragged_edge_of_a_bug_stays_with_it():
    chance = random.Random(2)

    def fails(dtype, lk, **_):
        return dtype == "f16" and (lk > 40 or (lk > 30 and chance.random() < 0.3))

    (finding,) = findings(run(fails, PRODUCT))
    assert finding.condition.startswith("dtype = f16 and lk >= 31 (but ")


def test_a_lone_failure_does_not_blur_an_exact_condition():
    lone = next(axes for axes in PRODUCT if axes["dtype"] == "f16" and axes["lk"] == 32)

    def fails(**axes):
        return axes == lone or (axes["dtype"] == "f16" and axes["lk"] >= 64)

    bug, other = findings(run(fails, PRODUCT))
    assert bug.condition == "dtype = f16 and lk >= 64"
    assert other.checks == (check(lone),)


def test_symptoms_and_backends_are_kept_apart_and_known_comes_last():
    found = findings(
        [
            *(check(axes, Status.KNOWN, defect="upstream 1") for axes in SPARSE[:9]),
            *(check(axes, fault="raised", reason="KeyError: 1") for axes in SPARSE[10:15]),
            *(check(axes, fault="raised", reason="TypeError: 1") for axes in SPARSE[15:19]),
            *(check(axes, Status.CRASH) for axes in SPARSE[20:23]),
            *(check(axes, Status.CRASH, backend="b") for axes in SPARSE[20:22]),
            check(SPARSE[30], Status.UNSUPPORTED),
        ]
    )
    assert [len(finding.checks) for finding in found] == [5, 4, 3, 2, 9]


def test_a_known_defect_is_one_finding_over_its_backends_and_faults():
    known = [
        check(axes, Status.KNOWN, defect=defect, backend=backend, fault=fault)
        for defect, backend, fault in [("a", "x", "crash"), ("a", "y", "raised"), ("b", "x", None)]
        for axes in SPARSE[:3]
    ]
    found = findings(known)
    assert [(one.example.defect, len(one.checks)) for one in found] == [("a", 6), ("b", 3)]


def test_the_example_is_the_smallest_case():
    (finding,) = findings(run(lambda lk, **_: lk > 100, PRODUCT))
    assert (finding.example.axes["lq"], finding.example.axes["lk"]) == (1, 128)


def test_a_limit_is_exact_among_thousands_of_sizes():
    (finding,) = findings(run(lambda n: n > 1234, [{"n": n} for n in range(3000)]))
    assert finding.condition == "n >= 1235"


VALUES = st.sampled_from([0, 1, 33, 64, -3, 10**400, 0.5, True, "none", "f16", ""])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.dictionaries(st.sampled_from("abc"), VALUES), st.sampled_from(Status)),
        max_size=40,
        unique_by=lambda item: str(item[0]),
    )
)
def test_every_failure_is_in_one_finding_whatever_the_axes_and_the_order(items):
    checks = [check(axes, status) for axes, status in items]
    found = findings(checks)
    wrong = [one.case for one in checks if one.status not in (Status.PASS, Status.UNSUPPORTED)]
    assert sorted(one.case for finding in found for one in finding.checks) == sorted(wrong)
    assert findings(reversed(checks)) == found
