"""Follows each benchmark through many runs of a branch: where it stepped, and how it drifts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from kernelgauge.reports import trends
from kernelgauge.reports.compare import device_of, noise_of, timed
from kernelgauge.reports.results import Bench, Results, Run


@dataclass(frozen=True, kw_only=True)
class Point:
    """One run's time for one benchmark."""

    commit: str | None
    started: str
    median_s: float


@dataclass(frozen=True, kw_only=True)
class Step:
    """A lasting change. `index` is the first point at the new level, and `commit` is its commit."""

    index: int
    commit: str | None
    previous_commit: str | None
    ratio: float  # time after over time before


@dataclass(frozen=True, kw_only=True)
class Series:
    """One benchmark on one device, driver and timing method, oldest point first."""

    op: str
    case: str
    backend: str
    name: str | None
    device: str
    driver: str
    method: str | None
    points: tuple[Point, ...]
    steps: tuple[Step, ...] = ()
    # Last time over first along a steady trend, apart from the steps. None: there is no trend.
    drift: float | None = None


def history(runs: Iterable[Results]) -> tuple[Series, ...]:
    """Runs are ordered by when they started or, unless all of them say, taken as they come."""
    tracks = defaultdict(list)
    for results in _in_order(list(runs)):
        for bench, seconds in timed(results).values():
            device = device_of(results.run, bench.backend)
            track = (*bench.key, device.device, device.driver, bench.method)
            tracks[track].append((results.run, bench, seconds))
    return tuple(_series(track, len(tracks)) for track in tracks.values())


def _in_order(runs: list[Results]) -> list[Results]:
    try:
        return sorted(runs, key=_started)
    except ValueError:
        return runs


def _started(results: Results) -> datetime:
    started = datetime.fromisoformat(results.run.started)
    return started if started.tzinfo else started.replace(tzinfo=UTC)


def _series(track: list[tuple[Run, Bench, float]], count: int) -> Series:
    points = tuple(
        Point(commit=run.commit, started=run.started, median_s=seconds) for run, _, seconds in track
    )
    run, bench, seconds = track[-1]
    device, noise = device_of(run, bench.backend), noise_of(run, bench)
    threshold = noise.threshold(seconds) + math.log1p(noise.between_runs)
    trend = trends.find(np.log([point.median_s for point in points]), threshold, count)
    return Series(
        op=bench.op,
        case=bench.case,
        backend=bench.backend,
        name=bench.name,
        device=device.device,
        driver=device.driver,
        method=bench.method,
        points=points,
        steps=tuple(_steps(points, trend)),
        drift=None if trend.drift is None else math.exp(trend.drift),
    )


def _steps(points: tuple[Point, ...], trend: trends.Trend) -> Iterator[Step]:
    for index, size in trend.steps.items():
        yield Step(
            index=index,
            commit=points[index].commit,
            previous_commit=points[index - 1].commit,
            ratio=math.exp(size),
        )
