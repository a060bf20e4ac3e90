"""How rounds are spent, with kernels and a clock that are only pretended."""

import numpy as np
import pytest

from kernelgauge.bench.rounds import Gate, Pace, Round, samples_of, time_alone, time_in_turns
from kernelgauge.reports.statistics import GPU_NOISE, Verdict

GATE = Gate(GPU_NOISE, comparisons=50)


class Machine:
    def __init__(self, noise=0.001, drift_per_turn=0.0, turn_s=0.01):
        self.rng = np.random.default_rng(0)
        self.noise, self.drift_per_turn, self.turn_s = noise, drift_per_turn, turn_s
        self.turns = []

    def clock(self):
        return len(self.turns) * self.turn_s


class Pretend:
    def __init__(self, machine, seconds=20e-6, replayable=True, samples=5):
        self.machine, self.pace, self.samples = machine, Pace(seconds, replayable), samples

    def calibrate(self):
        return self.pace

    def time_round(self, pace, seed):
        machine = self.machine
        machine.turns.append((self, pace, seed))
        level = machine.rng.normal(machine.drift_per_turn * len(machine.turns), machine.noise)
        samples = self.pace.seconds * np.exp(machine.rng.normal(level, machine.noise, self.samples))
        return Round(tuple(samples), "pretend")


@pytest.mark.parametrize(
    ("machine", "samples", "rounds"),
    [
        (Machine(), 5, 3),  # stable at once
        (Machine(noise=0.2), 5, 25),  # never stable, so the budget ends it
        (Machine(turn_s=0.1), 1, 10),  # past the budget, for the fewest samples
        (Machine(turn_s=5), 1, 3),  # too slow even for that
    ],
)
def test_sampling_stops_when_stable_or_out_of_budget(machine, samples, rounds):
    taken = time_alone(Pretend(machine, samples=samples), 0.25, machine.clock)
    assert (len(taken), len(samples_of(taken))) == (rounds, rounds * samples)


def test_sides_swap_places_and_share_one_pace_and_each_rounds_placement():
    machine = Machine()
    base, head = Pretend(machine), Pretend(machine, 30e-6, replayable=False)
    time_in_turns(base, head, GATE, 0.25, clock=machine.clock)
    sides, paces, seeds = zip(*machine.turns, strict=True)
    assert sides == (head, base, base, head) * 4
    assert set(paces) == {Pace(30e-6, replayable=False)}
    assert seeds[::2] == seeds[1::2] == tuple(range(8))


@pytest.mark.parametrize(
    ("machine", "slowdown", "verdict", "rounds"),
    [
        (Machine(), 1.0, Verdict.SAME, 8),
        (Machine(), 1.03, Verdict.SLOWER, 8),
        (Machine(drift_per_turn=0.002), 1.0, Verdict.SAME, 8),
        (Machine(noise=0.1), 1.0, Verdict.INCONCLUSIVE, 32),
        (Machine(noise=0.1, turn_s=1), 1.0, Verdict.INCONCLUSIVE, 8),
    ],
)
def test_only_an_open_question_gets_more_rounds(machine, slowdown, verdict, rounds):
    base, head = Pretend(machine), Pretend(machine, 20e-6 * slowdown)
    pairs = time_in_turns(base, head, GATE, 0.25, clock=machine.clock)
    assert (GATE.verdict(pairs), len(pairs.head)) == (verdict, rounds)


@pytest.mark.parametrize(("again", "alarm"), [(1.03, True), (1.0, False)])
def test_a_suspect_must_be_slower_in_new_processes_too(again, alarm):
    machine = Machine()
    base = Pretend(machine)
    first = time_in_turns(base, Pretend(machine, 20e-6 * 1.03), GATE, 0.25, clock=machine.clock)
    assert GATE.suspects(first)
    both = time_in_turns(base, Pretend(machine, 20e-6 * again), GATE, 0.25, first, machine.clock)
    assert len(both.head) >= 2 * len(first.head)
    assert (GATE.verdict(both) is Verdict.SLOWER) == alarm
