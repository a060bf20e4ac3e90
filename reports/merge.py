"""Puts runs from several machines, shards and commits together, and says what is missing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from kernelgauge.reports.compare import device_of
from kernelgauge.reports.history import Series, history
from kernelgauge.reports.results import Check, Device, Results, Run, Status

_MOST_SHARDS_NAMED = 12


@dataclass(frozen=True)
class Column:
    """One backend on one device. `label` is the backend's name, and more if that is not enough."""

    label: str
    backend: str
    device: Device


@dataclass(frozen=True, kw_only=True)
class Merged:
    """What a set of runs says today. The `backend` of each verdict is its column's label."""

    runs: tuple[Results, ...]  # those that give the verdicts, oldest first
    columns: tuple[Column, ...]
    verdicts: tuple[Check, ...]
    series: tuple[Series, ...]
    absent: Mapping[str, str]  # backend: how to enable it
    gaps: tuple[str, ...]  # why the verdicts are not all that were meant to be there
    notes: tuple[str, ...]

    @property
    def on_gpu(self) -> bool:
        """Whether any case really ran on a GPU."""
        gpus = {column.label for column in self.columns if column.device.gpu}
        return any(
            verdict.backend in gpus and verdict.status is not Status.UNSUPPORTED
            for verdict in self.verdicts
        )


def merge(runs: Sequence[Results]) -> Merged:
    """Within a branch, each op on each backend and device is judged by its newest commit."""
    if all(results.run.started for results in runs):
        runs = sorted(runs, key=lambda results: results.run.started)
    current = _current(runs)
    live = tuple(results for results, _ in current)
    columns = _columns(current)
    verdicts, repeats = _distinct(current, columns)
    present = {column.backend for column in columns.values()}
    return Merged(
        runs=live,
        columns=tuple(sorted(columns.values(), key=lambda column: column.label)),
        verdicts=verdicts,
        series=tuple(_series(runs)),
        absent={
            name: advice
            for results in live
            for name, advice in results.run.absent.items()
            if name not in present
        },
        gaps=(*_unfinished(live), *_missing_shards([results.run for results in live])),
        notes=tuple(_notes(runs, live, repeats)),
    )


_Current = Sequence[tuple[Results, Sequence[Check]]]
# A backend's name, then what may tell its columns apart, in the order that labels use them.
_Identity = tuple[str, ...]


def _current(runs: Sequence[Results]) -> _Current:
    """The runs that still count, each with those of its verdicts that no later commit replaced."""
    tips = {results.run.branch: results.run.commit for results in runs}
    newest: dict[object, str | None] = {}
    current = []
    for results in reversed(runs):
        run = results.run
        stands = {}
        for kind, op, backend in {(one.kind, one.op, one.backend) for one in results.verdicts}:
            subject = run.branch, kind, op, backend, device_of(run, backend).device
            stands[kind, op, backend] = newest.setdefault(subject, run.commit) == run.commit
        kept = [one for one in results.verdicts if stands[one.kind, one.op, one.backend]]
        if kept or run.commit == tips[run.branch]:
            current.append((results, kept))
    return current[::-1]


def _identity(run: Run, backend: str) -> _Identity:
    device = device_of(run, backend)
    versions = ", ".join(f"{name} {version}" for name, version in sorted(device.versions.items()))
    return backend, device.device, run.branch or "", versions, device.driver


def _columns(current: _Current) -> dict[_Identity, Column]:
    devices = {
        _identity(results.run, backend): device_of(results.run, backend)
        for results, kept in current
        for backend in dict.fromkeys(verdict.backend for verdict in kept)
    }
    columns: dict[_Identity, Column] = {}
    taken: set[str] = set()
    for identity, device in devices.items():
        label = _label(identity, [other for other in devices if other[0] == identity[0]])
        while label in taken:
            label += "'"
        taken.add(label)
        columns[identity] = Column(label, identity[0], device)
    return columns


def _label(identity: _Identity, rivals: Sequence[_Identity]) -> str:
    marks = []
    for place, mark in enumerate(identity):
        alike = [rival for rival in rivals if rival[place] == mark]
        if len(alike) < len(rivals):
            marks.append(mark or "not stated")
        rivals = alike
    return f"{identity[0]} ({', '.join(marks)})" if marks else identity[0]


def _distinct(
    current: _Current, columns: Mapping[_Identity, Column]
) -> tuple[tuple[Check, ...], int]:
    """One verdict for each case and column, and how many more there were."""
    # A pass with another seed, or on a second try, does not undo a failure.
    weight = {status: 3 for status in Status if status.is_failure}
    weight |= {Status.KNOWN: 2, Status.PASS: 1, Status.UNSUPPORTED: 0}
    chosen: dict[tuple[str, ...], Check] = {}
    for results, kept in current:
        backends = {verdict.backend for verdict in kept}
        labels = {name: columns[_identity(results.run, name)].label for name in backends}
        for verdict in kept:
            label = labels[verdict.backend]
            key = verdict.kind, verdict.op, verdict.case, label
            if weight[verdict.status] >= weight[chosen.get(key, verdict).status]:
                same = label == verdict.backend
                chosen[key] = verdict if same else replace(verdict, backend=label)
    return tuple(chosen.values()), sum(len(kept) for _, kept in current) - len(chosen)


def _series(runs: Sequence[Results]) -> Iterator[Series]:
    for branch in dict.fromkeys(results.run.branch for results in runs):
        on_branch = [results for results in runs if results.run.branch == branch]
        if len({results.run.commit for results in on_branch}) > 1:
            yield from (series for series in history(on_branch) if len(series.points) > 1)


def _unfinished(runs: Sequence[Results]) -> Iterator[str]:
    for results in runs:
        name = f"The run in {results.source}" if results.source else "The run"
        if results.unfinished:
            done, planned = len(results.verdicts), results.run.planned
            yield f"{name} is unfinished: it has {done:,} of {planned:,} results."
        elif not results.verdicts and results.run.shard is None:
            yield f"{name} is empty."
        yield from results.warnings


def _missing_shards(runs: Sequence[Run]) -> Iterator[str]:
    # Hosted runners differ in their CPUs from job to job, so only GPUs tell two splits apart.
    splits: dict[tuple[int, str, object], set[int]] = defaultdict(set)
    for run in runs:
        if run.shard is not None and len(run.shard) == 2:
            index, count = run.shard
            gpus = ", ".join(sorted({one.device for one in run.backends.values() if one.gpu}))
            splits[count, gpus, (run.branch, run.commit, run.command, run.tier)].add(index)
    for (count, gpus, _), present in splits.items():
        absent = (index for index in range(1, count + 1) if index not in present)
        named = [f"{index}/{count}" for index in islice(absent, _MOST_SHARDS_NAMED)]
        if named:
            listed = ", ".join(named) + (" and more" if next(absent, None) else "")
            subject = f"Shard {listed} is" if len(named) == 1 else f"Shards {listed} are"
            yield f"{subject} missing{f' on {gpus}' if gpus else ''}."


def _notes(runs: Sequence[Results], live: Sequence[Results], repeats: int) -> Iterator[str]:
    commits = Counter((results.run.commit or "unknown")[:10] for results in live)
    if len(commits) > 1:
        yield f"The verdicts come from different commits: {', '.join(commits)}."
    if earlier := len(runs) - len(live):
        yield f"Runs of earlier commits, used for the history alone: {earlier:,}."
    if repeats:
        yield f"Repeated results: {repeats:,}. A case that failed in any run counts as failed."
