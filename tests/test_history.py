import numpy as np
import pytest

from kernelgauge.reports import trends
from kernelgauge.reports.history import history
from kernelgauge.reports.results import Device
from tests.stored_runs import bench, results

RUNS = 60


def runs(factors, **run):
    noise = np.random.default_rng(0).normal(1, 0.002, len(factors))
    return [
        results(
            bench([50e-6 * factor]),
            commit=f"c{index}",
            started=f"2026-01-01T00:{index:02}:00+00:00",
            **run,
        )
        for index, factor in enumerate(np.multiply(factors, noise))
    ]


def find(shape, seed, deviation=0.002):
    return trends.find(shape + np.random.default_rng(seed).normal(0, deviation, RUNS), 0.014, 50)


def test_steps_are_put_at_their_commits_in_whatever_order_the_runs_come():
    (series,) = history(runs([1] * 10 + [1.03] * 10 + [0.9] * 5)[::-1])
    assert [(step.previous_commit, step.commit) for step in series.steps] == [
        ("c9", "c10"),
        ("c19", "c20"),
    ]
    assert [step.ratio for step in series.steps] == pytest.approx([1.03, 0.9 / 1.03], rel=0.004)
    assert series.drift is None


def test_a_few_runs_are_enough_for_a_large_step():
    (series,) = history(runs([1, 1, 1, 1.2, 1.2]))
    assert [step.commit for step in series.steps] == ["c3"]


def test_another_device_is_another_series_and_no_step():
    followed = history(runs([1] * 5) + runs([2] * 5, device=Device(device="Other", gpu=True)))
    assert [(len(series.points), series.steps) for series in followed] == [(5, ()), (5, ())]


@pytest.mark.parametrize("seed", range(10))
def test_slow_drift_is_drift_and_no_step(seed):
    trend = find(np.linspace(0, 0.08, RUNS), seed)
    assert trend.steps == {}
    assert trend.drift == pytest.approx(0.08, abs=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_a_step_shows_on_top_of_drift(seed):
    trend = find(np.linspace(0, 0.04, RUNS) + 0.1 * (np.arange(RUNS) >= 41), seed)
    assert list(trend.steps) == [41]
    assert trend.drift == pytest.approx(0.04, abs=0.015)


@pytest.mark.parametrize("deviation", [0.002, 0.05])
def test_noise_and_lone_outliers_are_neither(deviation):
    spikes = np.zeros(RUNS)
    spikes[[0, 20, 33, RUNS - 1]] = 0.5
    for seed in range(30):
        assert find(spikes, seed, deviation) == trends.Trend({}, None)
