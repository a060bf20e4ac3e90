"""The rules on synthetic noise. Nothing here is timed."""

import math

import numpy as np
import pytest

from kernelgauge.reports import statistics
from kernelgauge.reports.statistics import CPU_NOISE, GPU_NOISE, Estimate, Verdict

BENCHMARKS = 50
THRESHOLD = GPU_NOISE.threshold(20e-6)


def steady(rng, count):
    return rng.normal(0, 0.002, count)


def outliers(rng, count):
    return steady(rng, count) + (rng.random(count) < 0.03) * rng.exponential(0.5, count)


def two_modes(rng, count):
    return steady(rng, count) + (rng.random(count) < 0.5) * 0.05


def drift(rng, count):
    return steady(rng, count) + np.linspace(0, rng.normal(0, 0.03), count)


def paired(rng, noise, slowdown=1.0, rounds=18):
    """Base and head take turns along one stretch of noise, and swap places every round."""
    turns = 20e-6 * np.exp(noise(rng, 2 * rounds)).reshape(rounds, 2)
    turns[1::2] = turns[1::2, ::-1]
    return statistics.paired_estimate(turns[:, 0], turns[:, 1] * slowdown, BENCHMARKS)


def unpaired(rng, noise, slowdown=1.0):
    base, head = 20e-6 * np.exp(noise(rng, 200)).reshape(2, 100)
    return statistics.unpaired_estimate(base, head * slowdown, BENCHMARKS, GPU_NOISE.between_runs)


def verdicts(estimate, noise, slowdown, count, threshold=THRESHOLD):
    rng = np.random.default_rng(0)
    return [estimate(rng, noise, slowdown).verdict(threshold) for _ in range(count)]


@pytest.mark.parametrize("noise", [steady, outliers, two_modes, drift])
def test_twenty_gates_raise_no_alarm_over_a_small_bias_from_placement(noise):
    found = verdicts(paired, noise, 1.004, 20 * BENCHMARKS)
    assert not {Verdict.SLOWER, Verdict.FASTER} & set(found)


@pytest.mark.parametrize("noise", [steady, outliers, drift])
@pytest.mark.parametrize(("slowdown", "verdict"), [(1.02, Verdict.SLOWER), (0.98, Verdict.FASTER)])
def test_the_gate_sees_two_percent(noise, slowdown, verdict):
    assert verdicts(paired, noise, slowdown, 100).count(verdict) >= 95


def test_steady_and_equal_is_the_same_and_two_modes_are_inconclusive():
    assert set(verdicts(paired, steady, 1.0, 50)) == {Verdict.SAME}
    assert verdicts(paired, two_modes, 1.0, 50).count(Verdict.INCONCLUSIVE) >= 40


def test_a_slowdown_that_the_later_rounds_do_not_repeat_is_no_alarm():
    head = [1.05] * 60 + [1.0] * 40
    estimate = statistics.paired_estimate([1.0] * 100, head, 1)
    assert estimate.verdict(THRESHOLD) is Verdict.INCONCLUSIVE


def test_a_busy_cpu_raises_no_alarm_and_still_shows_twice_the_time():
    def busy(rng, count):
        return rng.exponential(0.15, count)

    threshold = CPU_NOISE.threshold(1e-3)
    assert Verdict.SLOWER not in verdicts(paired, busy, 1.0, 500, threshold)
    assert verdicts(paired, busy, 2.0, 100, threshold).count(Verdict.SLOWER) >= 95


@pytest.mark.parametrize("noise", [steady, outliers, two_modes, drift])
def test_separate_runs_raise_no_alarm(noise):
    assert not {Verdict.SLOWER, Verdict.FASTER} & set(verdicts(unpaired, noise, 1.0, 200))


@pytest.mark.parametrize("noise", [steady, outliers])
def test_separate_steady_runs_show_two_percent(noise):
    assert verdicts(unpaired, noise, 1.02, 40).count(Verdict.SLOWER) >= 38


def test_more_comparisons_widen_the_interval():
    head = np.exp(steady(np.random.default_rng(0), 10))
    one, many = (statistics.paired_estimate([1.0] * 10, head, count) for count in (1, 500))
    assert one.centre == many.centre
    assert many.margin > 2 * one.margin


def test_the_paired_interval_is_tukey_and_mclaughlins():
    # Trimmed: 2, 3, 4. Winsorized: 2, 2, 3, 4, 4, whose squares about 3 sum to 4. t(0.995, 2).
    estimate = statistics.paired_estimate([1.0] * 5, np.exp([1, 4, 3, 2, 9]), 1)
    assert estimate.centre == pytest.approx(3)
    assert estimate.margin == pytest.approx(9.9248 * math.sqrt(4 / (3 * 2)), rel=1e-4)


def test_a_certain_but_tiny_change_is_the_same():
    assert Estimate(0.005, 0.0).verdict(THRESHOLD) is Verdict.SAME
    assert Estimate(0.05, 0.0).verdict(GPU_NOISE.threshold(2e-6)) is Verdict.SAME


def test_scatter_sees_movement_both_ways_and_not_a_common_slowdown():
    moves = np.random.default_rng(0).normal(0, 0.03, 50)
    assert statistics.scatter(moves, 50) > np.abs(moves).max()
    assert statistics.scatter(np.abs(moves), 50) == 0


def test_sampling_is_stable_only_once_it_stops_moving():
    noise = steady(np.random.default_rng(0), 20)
    assert statistics.is_stable(np.exp(noise), 0.005)
    assert not statistics.is_stable(np.exp(noise + np.linspace(0.03, 0, 20)), 0.005)
    assert not statistics.is_stable(np.exp(20 * noise), 0.005)
