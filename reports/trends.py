"""Finds steps and drift in a series of logarithms of times."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernelgauge.reports.statistics import FALSE_ALARM_RATE, Floats, robust_deviation

# One odd run is an outlier. A level takes two.
SHORTEST_LEVEL = 2
# A step's size is judged from this many points on each side, so that drift adds little to it.
NEIGHBOURS = 8
FEWEST_FOR_DRIFT = 8
# Theil and Sen's slope looks at every pair of points, so a long series is thinned to this many.
MOST_FOR_DRIFT = 200
OUTLIER_DEVIATIONS = 4.0


@dataclass(frozen=True)
class Trend:
    steps: Mapping[int, float]  # the first index at each new level, and the step's size
    drift: float | None  # over the whole series, with the steps taken out


def find(values: Floats, threshold: float, comparisons: int) -> Trend:
    """Changes above `threshold` that stand out even among `comparisons` series of noise."""
    if len(values) < 2 * SHORTEST_LEVEL:
        return Trend({}, None)
    # Differences between neighbours see the noise, and hardly see steps or drift.
    deviation = robust_deviation(np.diff(values)) / math.sqrt(2)
    values = _without_outliers(values, deviation)
    significant = -NormalDist().inv_cdf(FALSE_ALARM_RATE / (2 * comparisons * len(values)))
    edges = [0, *sorted(_splits(values, significant * deviation, threshold)), len(values)]

    steps, level = {}, values.copy()
    for (start, index), (_, stop) in pairwise(pairwise(edges)):
        before, after = values[start:index], values[index:stop]
        size = float(np.median(after[:NEIGHBOURS]) - np.median(before[-NEIGHBOURS:]))
        if abs(size) > threshold and _is_abrupt(before, after, significant):
            steps[index] = size
            level[index:] -= size
    return Trend(steps, _drift(level, threshold, comparisons))


def _without_outliers(values: Floats, deviation: float) -> Floats:
    """Replace each point that is far from both of its neighbours, on the same side of them."""
    local = np.median(sliding_window_view(np.pad(values, 1, mode="reflect"), 3), axis=1)
    return np.where(np.abs(values - local) > OUTLIER_DEVIATIONS * deviation, local, values)


def _splits(values: Floats, smallest_score: float, threshold: float) -> Iterator[int]:
    """Binary segmentation: cut where the means on both sides differ most, while that is a lot."""
    pending = [(0, len(values))]
    while pending:
        start, stop = pending.pop()
        count = stop - start
        if count < 2 * SHORTEST_LEVEL or np.ptp(values[start:stop]) <= threshold:
            continue
        left = np.arange(SHORTEST_LEVEL, count - SHORTEST_LEVEL + 1)
        sums = np.cumsum(values[start:stop] - values[start:stop].mean())[left - 1]
        scores = np.abs(sums) * np.sqrt(count / (left * (count - left)))
        if scores.max() > smallest_score:
            index = start + int(left[scores.argmax()])
            yield index
            pending += [(start, index), (index, stop)]


def _is_abrupt(before: Floats, after: Floats, significant: float) -> bool:
    """Whether two levels differ by more than their own scatter, and fit better than a slope."""
    values = np.concatenate([before, after])
    positions = np.arange(len(values))
    slope_misfit = np.var(values - np.polyval(np.polyfit(positions, values, 1), positions))
    step_misfit = np.var(np.concatenate([before - before.mean(), after - after.mean()]))
    error = math.sqrt(
        step_misfit * len(values) / (len(values) - 2) * (1 / len(before) + 1 / len(after))
    )
    return bool(
        step_misfit < slope_misfit and abs(after.mean() - before.mean()) > significant * error
    )


def _drift(values: Floats, threshold: float, comparisons: int) -> float | None:
    if len(values) < FEWEST_FOR_DRIFT or np.ptp(values) <= threshold:
        return None
    from scipy.stats import kendalltau, theilslopes  # slow to import

    positions = np.arange(len(values))
    if kendalltau(positions, values).pvalue >= FALSE_ALARM_RATE / comparisons:
        return None
    stride = math.ceil(len(values) / MOST_FOR_DRIFT)
    total = float(theilslopes(values[::stride], positions[::stride]).slope) * (len(values) - 1)
    return total if abs(total) > threshold else None
