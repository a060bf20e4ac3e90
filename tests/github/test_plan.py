import json

import pytest

from kernelgauge.reports.github.errors import Refusal, StepError
from kernelgauge.reports.github.plan import Plan, Runner, parse_runners


def test_a_runner_has_one_label_or_several():
    runners = parse_runners('{"h100": ["self-hosted", "h100"], "t4": "gpu-t4"}')
    assert runners == (Runner("h100", ("self-hosted", "h100")), Runner("t4", ("gpu-t4",)))


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        (" ", "is not set"),
        ("h100", "is not JSON"),
        pytest.param("[" * 40_000, "is not JSON", id="deep"),
        ('["h100"]', "is not an object"),
        ("{}", "is not an object"),
        pytest.param(json.dumps({f"gpu{n}": "x" for n in range(17)}), "1 to 16", id="many"),
        ('{"../up": "x"}', "has the name"),
        ('{"h100": []}', "neither a label"),
        ('{"h100": ["x", 3]}', "neither a label"),
        ('{"h100": ""}', "neither a label"),
    ],
)
def test_a_bad_variable_is_named_with_its_fault(variable, cause):
    with pytest.raises(Refusal, match=f"KERNELGAUGE_RUNNERS .*{cause}"):
        parse_runners(variable)


def test_a_plan_passes_between_jobs_on_one_line():
    plan = Plan(commit="a", base="b", runners=(Runner("x", ("two\nlines",)),), pull=3)
    assert "\n" not in plan.to_json()
    assert Plan.from_json(plan.to_json()) == plan


@pytest.mark.parametrize("text", ["{", "[]", "3", "{}", '{"runners": [1]}', '{"runners": []}'])
def test_something_else_is_no_plan(text):
    with pytest.raises(StepError, match="the plan is not"):
        Plan.from_json(text)
