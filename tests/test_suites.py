"""What must hold of every bundled op, whoever added it."""

from itertools import islice

import numpy as np
import pytest

from kernelgauge import Precision, registry
from kernelgauge.case import CASE_ID
from kernelgauge.checker import Checker
from kernelgauge.defects import read_defects
from kernelgauge.fuzzing import fuzzed_cases
from kernelgauge.op import TIERS
from kernelgauge.references.expected import rounded
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings
from kernelgauge.trial import Trial
from tests import op_page

every_op = pytest.mark.parametrize("name", registry.modules_of(registry.SUITES))


@every_op
def test_it_has_a_kernel_on_each_general_backend(name):
    for backend in ("numpy", "torch-cuda", "torch-cpu", "cupy", "wgpu"):
        assert name in registry.backend(backend).ops


@every_op
def test_the_quick_tier_uses_every_value_of_its_axes(name):
    op = registry.op(name)
    cases = op.cases("quick")
    for axis, (_default, *values) in op.axis_values("quick").items():
        assert set(values) <= {getattr(case, axis) for case in cases}, axis


@every_op
def test_every_case_is_named_by_its_id(name):
    op = registry.op(name)
    benchmarks = [case for each in op.benchmarks for case in (each.case, each.small)]
    assert benchmarks
    for case in [*benchmarks, *(case for tier in TIERS[::2] for case in op.cases(tier)[::7])]:
        assert op.parse(CASE_ID.fullmatch(op.case_id(case))[2]) == case


@every_op
@np.errstate(all="ignore")
def test_no_bound_admits_an_output_of_zeros(name):
    op = registry.op(name)
    for case in (case for case in op.cases("quick") if case.elements() < 1 << 16):
        outputs = Trial(op, case, seed=0).expected.values()
        # A value that is under half the output's smallest number is rightly zero.
        visible = [o for o in outputs if (abs(o.value) > _rounding_of_zero(o)).any()]
        telling = [not (abs(o.value) <= o.bound(Precision())).all() for o in visible]
        assert any(telling) or not visible, op.case_id(case)


def _rounding_of_zero(output):
    return rounded(np.zeros(()), output.dtype).bound(Precision())


@every_op
def test_fuzzed_cases_pass_on_numpy(name):
    with Checker(Settings(isolate=False)) as checker:
        for op, case in islice(fuzzed_cases([registry.op(name)], seed=1), 10):
            check = checker.check(op, case, "numpy")
            assert check.status == Status.PASS, check


def test_known_defects_are_of_third_parties_and_name_real_axes():
    defects = read_defects()
    assert defects
    for defect in defects:
        assert not {"cupy", "wgpu", "numpy"} & set(defect.backends)
        assert set(defect.backends) <= registry.backends().keys()
        for op in map(registry.op, defect.ops):
            assert all(hasattr(op.case, axis) for axis in defect.axes), defect.id


def test_the_page_of_ops_is_current():
    assert op_page.PAGE.read_text(encoding="utf-8") == op_page.page(), "run: nox -s docs"
