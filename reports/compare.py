"""Compares two runs: what became slower or faster, and which cases changed their verdict."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kernelgauge.reports import statistics
from kernelgauge.reports.comparison import (
    COMPARISON_JSON,
    COMPARISON_MARKDOWN,
    CaseChange,
    Change,
    Comparison,
    Side,
    SpeedChange,
    read_comparison,
)
from kernelgauge.reports.comparison_markdown import comparison_markdown
from kernelgauge.reports.results import Bench, Check, Device, Results, Run, Status, to_json
from kernelgauge.reports.statistics import Estimate, Noise, Verdict

__all__ = [
    "CaseChange",
    "Change",
    "Comparison",
    "SpeedChange",
    "Verdict",
    "compare",
    "read_comparison",
    "write_comparison",
]

# A passing case has lost much accuracy when its error grew by this factor, to at least this share
# of its bound. Below that share, another order of summation can do as much.
ACCURACY_LOSS = 4.0
ACCURACY_FLOOR = 0.25
# Keeps the ends of a hopelessly wide interval finite.
WIDEST_MARGIN = 20.0


def compare(base: Results, head: Results) -> Comparison:
    """What changed from `base` to `head`."""
    before, after = _by_key(base), _by_key(head)
    changes = [
        change
        for key in before | after
        if (change := _case_change(before.get(key), after.get(key)))
    ]
    order = list(Change)
    return Comparison(
        base=_side(base),
        head=_side(head),
        shared=len(before.keys() & after.keys()),
        speeds=tuple(sorted(_speed_changes(base, head), key=lambda speed: -(speed.ratio or 0))),
        changes=tuple(sorted(changes, key=lambda case: order.index(case.change))),
        warnings=tuple(_warnings(base, head)),
    )


def write_comparison(comparison: Comparison, folder: Path) -> None:
    """Write `comparison.json` and `comparison.md`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / COMPARISON_JSON).write_text(to_json(comparison, indent=1) + "\n", encoding="utf-8")
    (folder / COMPARISON_MARKDOWN).write_text(comparison_markdown(comparison), encoding="utf-8")


def timed(results: Results) -> dict[tuple[str, str, str], tuple[Bench, float]]:
    """Each benchmark that has a time, and the time. A wrong kernel's does not count."""
    return {
        bench.key: (bench, bench.median_s)
        for bench in results.benches
        if bench.median_s is not None and not bench.status.is_failure
    }


def device_of(run: Run, backend: str) -> Device:
    return run.backends.get(backend, Device())


def noise_of(run: Run, bench: Bench) -> Noise:
    """A file that names no timing method is judged by its samples alone, as a GPU's is."""
    on_cpu = bench.method is not None and not device_of(run, bench.backend).gpu
    return statistics.CPU_NOISE if on_cpu else statistics.GPU_NOISE


def _side(results: Results) -> Side:
    run = results.run
    return Side(commit=run.commit, dirty=run.dirty, branch=run.branch, source=results.source)


def _by_key(results: Results) -> dict[tuple[str, ...], Check]:
    """Where a case is there twice, a failure outranks anything else."""
    ranked = sorted(results.verdicts, key=lambda verdict: verdict.status.is_failure)
    return {(verdict.kind, *verdict.key): verdict for verdict in ranked}


def _warnings(base: Results, head: Results) -> Iterator[str]:
    for name, results, other in (("base", base, head), ("head", head, base)):
        yield from results.warnings
        for backend, reason in results.run.absent.items():
            if backend in other.run.backends:
                yield f"{backend} is not compared, since it is absent from the {name} run: {reason}"
        if results.unfinished:
            yield (
                f"The {name} run is unfinished: it has {len(results.verdicts)} of "
                f"{results.run.planned} results."
            )
    if base.run.seed != head.run.seed:
        yield f"The seeds differ ({base.run.seed} and {head.run.seed}), so the inputs did too."


def _change(base: Check | None, head: Check | None) -> Change | None:
    if head is None:
        return Change.VANISHED if base and base.status is not Status.UNSUPPORTED else None
    if head.status.is_failure:
        return None if base and base.status.is_failure else Change.NEWLY_FAILING
    if base is None or base.status is Status.UNSUPPORTED:
        return None
    if head.status is Status.UNSUPPORTED:
        return Change.UNSUPPORTED if base.status is Status.PASS else None
    if head.status is Status.KNOWN:
        return Change.NEWLY_FAILING if base.status is Status.PASS else None
    if base.status is not Status.PASS:
        return Change.FIXED
    if base.ratio is None or head.ratio is None:
        return None
    lost = head.ratio >= max(ACCURACY_LOSS * base.ratio, ACCURACY_FLOOR)
    return Change.LESS_ACCURATE if lost else None


def _case_change(base: Check | None, head: Check | None) -> CaseChange | None:
    latest, change = head or base, _change(base, head)
    if latest is None or change is None:
        return None
    return CaseChange(
        op=latest.op,
        case=latest.case,
        backend=latest.backend,
        change=change,
        base_status=base.status if base else None,
        head_status=head.status if head else None,
        base_ratio=base.ratio if base else None,
        head_ratio=head.ratio if head else None,
        reason=head.reason if head else None,
        rerun=latest.rerun,
    )


def _speed_changes(base: Results, head: Results) -> Iterator[SpeedChange]:
    before, after = timed(base), timed(head)
    shared = [key for key in after if key in before]
    moves = defaultdict(list)
    for key in shared:
        moves[after[key][0].backend].append(math.log(after[key][1] / before[key][1]))
    scatter = {name: statistics.scatter(moved, len(shared)) for name, moved in moves.items()}

    for key in shared:
        (old, base_s), (new, head_s) = before[key], after[key]
        speed = SpeedChange(
            op=new.op,
            case=new.case,
            backend=new.backend,
            name=new.name,
            base_s=base_s,
            head_s=head_s,
            rerun=new.rerun,
        )
        if reason := _why_incomparable(base.run, old, head.run, new):
            yield replace(speed, reason=reason)
            continue
        noise = noise_of(head.run, new)
        between_runs = max(math.log1p(noise.between_runs), scatter[new.backend])
        yield _judged(speed, old, new, noise.threshold(base_s), between_runs, len(shared))


def _why_incomparable(base: Run, old: Bench, head: Run, new: Bench) -> str | None:
    first, second = device_of(base, old.backend), device_of(head, new.backend)
    for what, before, after in (
        ("devices", first.device, second.device),
        ("drivers", first.driver, second.driver),
        ("timing methods", old.method, new.method),
    ):
        if before != after:
            return f"different {what}: {before or 'not stated'} and {after or 'not stated'}"
    return None


def _judged(
    speed: SpeedChange, old: Bench, new: Bench, threshold: float, between_runs: float, count: int
) -> SpeedChange:
    estimate: Estimate
    fewest = statistics.FEWEST_OBSERVATIONS
    if (
        new.pairing
        and new.pairing == old.pairing
        and fewest <= len(new.rounds_s) == len(old.rounds_s)
    ):
        speed = replace(speed, rounds=len(new.rounds_s))
        estimate = statistics.paired_estimate(old.rounds_s, new.rounds_s, count)
    elif min(len(old.samples_s), len(new.samples_s)) >= fewest:
        estimate = statistics.unpaired_estimate(old.samples_s, new.samples_s, count, between_runs)
    else:
        return replace(
            speed,
            verdict=Verdict.INCONCLUSIVE,
            ratio=speed.head_s / speed.base_s,
            reason=f"fewer than {fewest} samples",
        )
    margin = min(estimate.margin, WIDEST_MARGIN)
    return replace(
        speed,
        verdict=estimate.verdict(threshold),
        ratio=math.exp(estimate.centre),
        low=math.exp(estimate.centre - margin),
        high=math.exp(estimate.centre + margin),
        threshold=math.expm1(threshold),
    )
