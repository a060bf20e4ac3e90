"""The records of a results file, and their writer. `reading` opens what this module writes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

SCHEMA = 1
RESULTS_FILE = "results.jsonl"
REPORT_FILE = "report.html"

# Strict JSON has no infinity, so this ratio stands for an error that no finite one describes:
# a NaN in place of a number, or any error where the bound is zero.
UNBOUNDED_RATIO = 1e30

AxisValue = bool | int | float | str


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CRASH = "crash"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"
    KNOWN = "known"

    @property
    def is_failure(self) -> bool:
        return self in (Status.FAIL, Status.CRASH, Status.TIMEOUT)


@dataclass(frozen=True, kw_only=True)
class Device:
    """What a backend ran on."""

    device: str = ""
    driver: str = ""
    gpu: bool = False
    versions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Run:
    """The first line. A file with fewer results than `planned` comes from an unfinished run."""

    kind: ClassVar[str] = "run"

    schema: int = SCHEMA
    command: str = "run"
    commit: str | None = None
    dirty: bool = False
    branch: str | None = None
    started: str = ""  # ISO 8601, in UTC
    seed: int = 0
    tier: str = "quick"
    planned: int | None = None
    shard: tuple[int, ...] | None = None  # (I, N), counting from 1
    plugins: tuple[str, ...] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    backends: Mapping[str, Device] = field(default_factory=dict)
    absent: Mapping[str, str] = field(default_factory=dict)  # backend: how to enable it


@dataclass(frozen=True, kw_only=True)
class Mismatch:
    """Where an output is wrong. `got` and `expected` are text, since they may be NaN."""

    output: str
    shape: tuple[int, ...]
    index: tuple[int, ...]  # of the worst element
    got: str
    expected: str
    bound: float
    wrong: int
    total: int
    where: str
    # The output seen as rows by its last axis, shrunk to at most 16 x 32 cells: one string a
    # row, one digit a cell, from 0 (nothing wrong) to 9 (everything wrong).
    picture: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Check:
    """The verdict on one case on one backend."""

    kind: ClassVar[str] = "check"

    op: str
    case: str
    backend: str
    status: Status
    ratio: float | None = None
    reason: str | None = None
    fault: str | None = None  # the kind of failure in a few fixed words, such as "wrote outside"
    axes: Mapping[str, AxisValue] = field(default_factory=dict)
    precision: str | None = None  # what the kernel declared, if anything
    defect: str | None = None  # the known-defect entry that selects this case, failing or not
    mismatch: Mismatch | None = None
    rerun: str | None = None
    seconds: float | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        """What identifies this case from one run to the next."""
        return self.op, self.case, self.backend


@dataclass(frozen=True, kw_only=True)
class Bench(Check):
    """A verdict at benchmark size and, if it is a pass, the time."""

    kind: ClassVar[str] = "bench"

    name: str | None = None  # where the shape occurs, such as "llama3-8b decode"
    sweep: str | None = None  # the axis along which benchmarks of this name differ
    median_s: float | None = None
    samples_s: tuple[float, ...] = ()
    bytes: int | None = None
    flops: int | None = None
    roofline: float | None = None
    method: str | None = None
    peak_bytes_s: float | None = None
    peak_flops_s: float | None = None  # of the arithmetic unit that this case could use
    clocks: Mapping[str, AxisValue] = field(default_factory=dict)
    # Two records with one `pairing` were timed turn by turn, and their `rounds_s` line up.
    pairing: str | None = None
    rounds_s: tuple[float, ...] = ()


@dataclass(frozen=True)
class Results:
    """One results file."""

    run: Run
    checks: tuple[Check, ...] = ()
    benches: tuple[Bench, ...] = ()
    source: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def verdicts(self) -> tuple[Check, ...]:
        return self.checks + self.benches

    @property
    def unfinished(self) -> bool:
        return self.run.planned is not None and len(self.verdicts) < self.run.planned


def _plain(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {item.name: getattr(value, item.name) for item in fields(value)}
    return dict(value)


def to_json(record: object, *, indent: int | None = None) -> str:
    """Strict JSON of dataclasses and mappings, however nested."""
    return json.dumps(record, default=_plain, allow_nan=False, indent=indent)


def to_line(record: Run | Check) -> str:
    """One line of strict JSON, without its line end."""
    return to_json({"kind": record.kind, **_plain(record)})


class ResultsWriter:
    """Writes `folder/results.jsonl` a whole line at a time, so a killed run loses nothing."""

    def __init__(self, folder: Path, run: Run | str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = (folder / RESULTS_FILE).open("w", encoding="utf-8", buffering=1)
        self.write(run)

    def write(self, record: Run | Check | str) -> None:
        """A string is a record that has been through `to_line` already."""
        self._file.write(f"{record if isinstance(record, str) else to_line(record)}\n")

    def close(self) -> None:
        self._file.close()
