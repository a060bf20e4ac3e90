"""The table of tuning constants stays in step with the kernels."""

import importlib

import pytest

from tests.gpu.sweep import benchmarks
from tests.gpu.sweeps import SWEEPS


@pytest.mark.parametrize("sweep", SWEEPS, ids=lambda sweep: sweep.name)
def test_a_sweep_holds_the_present_value_and_has_benchmarks(sweep):
    assert getattr(importlib.import_module(sweep.module), sweep.name) in sweep.values
    assert 2 <= len(benchmarks(sweep)) <= 10
