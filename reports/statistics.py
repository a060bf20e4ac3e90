"""Decides whether two sets of times differ. `docs/benchmarks.md` gives the reasoning.

Everything is done on logarithms, where a ratio is a difference and both directions weigh alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The chance of any false alarm in one whole comparison, however many benchmarks it has.
FALSE_ALARM_RATE = 0.01
# The share of rounds dropped at each end, so that a disturbed round decides nothing.
TRIM = 0.2
# Neighbouring samples share the machine's state, so a run is worth this many observations at most.
BLOCKS = 10
FEWEST_OBSERVATIONS = 3
# Where code and buffers happen to lie moves a launch by this much, whatever its length.
SMALLEST_EFFECT_S = 0.2e-6
MAD_TO_DEVIATION = 1.4826


class Verdict(StrEnum):
    FASTER = "faster"
    SLOWER = "slower"
    SAME = "same"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Noise:
    """What a kind of device does to times that no amount of sampling in one process reveals."""

    smallest_effect: float
    between_runs: float

    def threshold(self, seconds: float) -> float:
        """The smallest change that counts, for a kernel of this length, as a logarithm."""
        return math.log1p(max(self.smallest_effect, SMALLEST_EFFECT_S / seconds))


GPU_NOISE = Noise(smallest_effect=0.01, between_runs=0.004)
CPU_NOISE = Noise(smallest_effect=0.10, between_runs=0.25)


@dataclass(frozen=True)
class Estimate:
    """Head's time over base's, and the interval around it, as logarithms."""

    centre: float
    margin: float

    def verdict(self, threshold: float) -> Verdict:
        if self.centre - self.margin > threshold:
            return Verdict.SLOWER
        if self.centre + self.margin < -threshold:
            return Verdict.FASTER
        if abs(self.centre) <= threshold and abs(self.centre) + self.margin <= 2 * threshold:
            return Verdict.SAME
        return Verdict.INCONCLUSIVE


def robust_deviation(values: Floats) -> float:
    """A standard deviation that outliers do not move."""
    return MAD_TO_DEVIATION * float(np.median(np.abs(values - np.median(values))))


def paired_estimate(base_s: Sequence[float], head_s: Sequence[float], comparisons: int) -> Estimate:
    """From rounds that were timed turn by turn, so that drift cancels within each pair."""
    ratios = np.log(head_s) - np.log(base_s)
    centre, error, freedom = _trimmed_mean(ratios)
    margin = _quantile(freedom, comparisons) * error
    # Suspects are measured again, and the later rounds must bear the earlier ones out. So the
    # interval reaches the centre of each half.
    halves = (abs(float(np.median(half)) - centre) for half in np.array_split(ratios, 2))
    return Estimate(centre, max(margin, *halves))


def unpaired_estimate(
    base_s: Sequence[float], head_s: Sequence[float], comparisons: int, between_runs: float
) -> Estimate:
    """From the samples of two separate runs, each in the order in which it was taken."""
    base, head = np.log(base_s), np.log(head_s)
    centre = float(np.median(head) - np.median(base))
    (base_error, base_freedom), (head_error, head_freedom) = map(_median_error, (base, head))
    error = math.hypot(base_error, head_error)
    if error == 0:
        return Estimate(centre, between_runs)
    freedom = error**4 / (base_error**4 / base_freedom + head_error**4 / head_freedom)  # Welch
    return Estimate(centre, math.hypot(_quantile(freedom, comparisons) * error, between_runs))


def scatter(changes: Sequence[float], comparisons: int) -> float:
    """How far benchmarks move between two runs for no reason, judged from all of them together.

    A real change moves some benchmarks one way, and noise moves them both ways. So the quieter
    of the two directions measures the noise.
    """
    if len(changes) < BLOCKS:
        return 0.0
    lower, upper = np.quantile(changes, [0.16, 0.84])  # one deviation each side, if normal
    return max(0.0, min(-float(lower), float(upper))) * _quantile(len(changes), comparisons)


def is_stable(samples_s: Sequence[float], tolerance: float) -> bool:
    """Whether the median is known to `tolerance`, and has stopped moving."""
    samples = np.log(samples_s)
    early, late = (float(np.median(half)) for half in np.array_split(samples, 2))
    error = robust_deviation(samples) / math.sqrt(len(samples))
    return max(abs(late - early), 2 * error) <= tolerance


def _trimmed_mean(values: Floats) -> tuple[float, float, int]:
    """The trimmed mean, its standard error and its degrees of freedom (Tukey and McLaughlin)."""
    count, cut = len(values), int(TRIM * len(values))
    kept = np.sort(values)[cut : count - cut]
    winsorized = np.clip(values, kept[0], kept[-1])
    variance = float(np.var(winsorized)) * count / (len(kept) * (len(kept) - 1))
    return float(kept.mean()), math.sqrt(variance), len(kept) - 1


def _median_error(samples: Floats) -> tuple[float, int]:
    """The standard error of a run's median, and its degrees of freedom."""
    blocks = np.array([np.median(b) for b in np.array_split(samples, min(BLOCKS, len(samples)))])
    _, error, freedom = _trimmed_mean(blocks)
    # With two modes the median can sit in either, and jumps between them on a few samples. The
    # order statistics two standard errors from the middle show that, and the blocks may not.
    reach = min(0.5, 1 / math.sqrt(len(samples)))
    lower, upper = np.quantile(samples, [0.5 - reach, 0.5 + reach])
    return max(error, float(upper - lower) / 4), freedom


def _quantile(freedom: float, comparisons: int) -> float:
    """Student's t for a two-sided interval, with Bonferroni's allowance for `comparisons`."""
    from scipy.special import stdtrit  # slow to import, and `run` has no use for it

    return -float(stdtrit(freedom, FALSE_ALARM_RATE / (2 * max(comparisons, 1))))
