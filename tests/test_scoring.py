"""Correct kernels written in other ways pass over many seeds, and wrong ones fail.

This is a part of what `nox -s mutants` runs in full.
"""

import pytest

from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings
from kernelgauge.trial import Trial
from tests import scoring
from tests.mutants import Kind, specimens

CORE = ("attention", "matmul", "softmax", "rope")
SEEDS = 20


def test_faults_are_planted_in_every_op_and_of_every_kind():
    faults = [each for each in specimens() if each.kind]
    assert len(faults) >= 100
    assert {each.kind for each in faults} == set(Kind)
    assert {each.op for each in faults} == set(registry.modules_of(registry.SUITES))


@pytest.mark.parametrize("name", CORE)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_correct_kernels_pass_over_many_seeds(name):
    """Each seed takes another part of the quick tier, so that together they take all of it."""
    op = registry.op(name)
    right = [each.backend.name for each in specimens() if each.op == name and not each.kind]
    small = [case for case in op.cases("quick") if case.elements() < 1 << 18]
    passed = set()
    with Checker(Settings(isolate=False)) as checker:
        for number, case in enumerate(small):
            trial = Trial(op, case, seed=number % SEEDS)
            for check in (checker.judge(trial, backend) for backend in right):
                assert not check.status.is_failure, check
                passed |= {(check.backend, trial.seed)} if check.status == Status.PASS else set()
    assert len(passed) == SEEDS * len(right)


@pytest.mark.parametrize("name", CORE)
def test_wrong_kernels_fail(name):
    wrong = [
        s for s in specimens() if s.op == name and s.kind and s.tier == "quick" and not s.isolated
    ]
    found = scoring.score(wrong, "quick", 0, [scoring.OURS], [scoring.ALL])
    assert len(found) >= 3
    assert [backend for backend, cells in found.items() if not cells] == []
