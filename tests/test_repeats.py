"""A case that its op calls valid with a `repeat` can be run with one."""

from dataclasses import replace

import pytest

from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings

REPEATING = [
    name
    for name in registry.modules_of(registry.SUITES)
    if any(getattr(case, "repeat", 1) > 1 for case in registry.op(name).cases("huge"))
]


@pytest.mark.parametrize("name", REPEATING)
def test_a_valid_repeated_case_passes_on_numpy(name):
    op = registry.op(name)
    small = [case for case in op.cases("quick") if case.elements() < 1 << 12]
    whole = {axis: 8 for axis in ("rows", "channels") if hasattr(op.case, axis)}
    repeated = [replace(case, repeat=3, **axes) for case in small for axes in ({}, whole)]
    valid = dict.fromkeys(case for case in repeated if case.valid())
    assert valid
    with Checker(Settings(isolate=False)) as checker:
        for case in valid:
            check = checker.check(op, case, "numpy")
            assert check.status == Status.PASS, check
