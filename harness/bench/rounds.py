"""How many rounds a benchmark gets, alone or taking turns with its base."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Protocol

import numpy as np

from kernelgauge.reports import statistics
from kernelgauge.reports.statistics import Noise, Verdict

# Alone: sampling stops when the median is known this well, and never before the fewest.
STABLE_WITHIN = 0.005
FEWEST_ROUNDS, FEWEST_SAMPLES = 3, 10
# Paired: the verdict is looked at after each block of rounds. An even block gives each side the
# first turn equally often.
ROUNDS_PER_BLOCK, MOST_BLOCKS = 8, 4
# A slow kernel may overrun the budget by this factor to get its fewest samples, and so may a pair.
OVERRUN = 8


@dataclass(frozen=True)
class Pace:
    """Roughly how long one launch takes, and whether the device can replay it by itself."""

    seconds: float
    replayable: bool

    def shared_with(self, other: "Pace") -> "Pace":
        """Two sides are comparable only if they are timed by one method, in equal batches."""
        return Pace(max(self.seconds, other.seconds), self.replayable and other.replayable)


@dataclass(frozen=True)
class Round:
    """Seconds a launch, sampled back to back on one placement of the arrays."""

    samples_s: tuple[float, ...]
    method: str

    @property
    def best_s(self) -> float:
        """What a round counts as in a pair, since interference only ever adds time."""
        return min(self.samples_s)


class Subject(Protocol):
    """A verified kernel, ready to be timed."""

    def calibrate(self) -> Pace: ...

    def time_round(self, pace: Pace, seed: int) -> Round: ...


@dataclass(frozen=True)
class Pairs:
    """Rounds in which base and head took turns."""

    pace: Pace
    base: tuple[Round, ...] = ()
    head: tuple[Round, ...] = ()

    def extended(self, base: Subject, head: Subject, rounds: int) -> "Pairs":
        taken = {True: list(self.base), False: list(self.head)}
        for number in range(len(self.head), len(self.head) + rounds):
            for is_base in (True, False) if number % 2 else (False, True):
                taken[is_base].append((base if is_base else head).time_round(self.pace, number))
        return Pairs(self.pace, tuple(taken[True]), tuple(taken[False]))


@dataclass(frozen=True)
class Gate:
    """The rule that `compare` will apply, used to decide which pairs need more rounds."""

    noise: Noise
    comparisons: int

    def verdict(self, pairs: Pairs) -> Verdict:
        estimate, threshold = self._judge(pairs)
        return estimate.verdict(threshold)

    def suspects(self, pairs: Pairs) -> bool:
        """Whether the sides look different, however uncertainly."""
        estimate, threshold = self._judge(pairs)
        return abs(estimate.centre) > threshold

    def _judge(self, pairs: Pairs) -> tuple[statistics.Estimate, float]:
        base, head = ([each.best_s for each in side] for side in (pairs.base, pairs.head))
        estimate = statistics.paired_estimate(base, head, self.comparisons)
        return estimate, self.noise.threshold(float(np.median(samples_of(pairs.base))))


def samples_of(rounds: Sequence[Round]) -> tuple[float, ...]:
    return tuple(sample for each in rounds for sample in each.samples_s)


def time_alone(
    subject: Subject, budget_s: float, clock: Callable[[], float] = time.monotonic
) -> tuple[Round, ...]:
    """Sample until the median is stable or the budget is spent."""
    pace, rounds, start = subject.calibrate(), [], clock()
    for number in count(1):
        rounds.append(subject.time_round(pace, number))
        samples, spent = samples_of(rounds), clock() - start
        if number < FEWEST_ROUNDS or (len(samples) < FEWEST_SAMPLES and spent < OVERRUN * budget_s):
            continue
        if spent >= budget_s or statistics.is_stable(samples, STABLE_WITHIN):
            break
    return tuple(rounds)


def time_in_turns(
    base: Subject,
    head: Subject,
    gate: Gate,
    budget_s: float,
    earlier: Pairs | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Pairs:
    """Add blocks of rounds until there is a verdict or the budget is spent.

    earlier: a suspect's rounds so far. At least as many are added, so they cannot decide alone.
    """
    pace, start = base.calibrate().shared_with(head.calibrate()), clock()
    pairs = earlier or Pairs(pace)
    pairs = pairs.extended(base, head, len(pairs.head) or ROUNDS_PER_BLOCK)
    for _ in range(MOST_BLOCKS - 1):
        if gate.verdict(pairs) is not Verdict.INCONCLUSIVE or clock() - start >= OVERRUN * budget_s:
            break
        pairs = pairs.extended(base, head, ROUNDS_PER_BLOCK)
    return pairs
