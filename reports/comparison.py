"""The records of a comparison between two runs, and the file that holds them."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from kernelgauge.reports.decoding import DecodeError, decode, parse_json
from kernelgauge.reports.reading import ResultsError, check_schema, open_text
from kernelgauge.reports.results import Status
from kernelgauge.reports.statistics import Verdict

COMPARISON_SCHEMA = 1
COMPARISON_JSON = "comparison.json"
COMPARISON_MARKDOWN = "comparison.md"
# `bench --base` keeps the base's results in this folder, inside the head's.
BASE_FOLDER = "base"
MAX_COMPARISON_BYTES = 256 * 2**20


class Change(StrEnum):
    """What happened to a case, other than its speed."""

    NEWLY_FAILING = "newly failing"
    UNSUPPORTED = "became unsupported"
    VANISHED = "vanished"
    LESS_ACCURATE = "less accurate"
    FIXED = "fixed"


@dataclass(frozen=True, kw_only=True)
class Side:
    """Which run one side of a comparison is."""

    commit: str | None = None
    dirty: bool = False
    branch: str | None = None
    source: str = ""

    @property
    def label(self) -> str:
        if self.commit is None:
            return self.source or "an unnamed run"
        return self.commit[:10] + (" with changes" if self.dirty else "")


@dataclass(frozen=True, kw_only=True)
class SpeedChange:
    """One benchmark that both runs timed. `ratio` is head's time over base's: above 1 is slower.

    Across devices or timing methods there is no verdict, ratio or interval, and `reason` says why.
    """

    op: str
    case: str
    backend: str
    name: str | None = None
    base_s: float
    head_s: float
    verdict: Verdict | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    threshold: float | None = None  # the smallest change that counts: 0.01 is 1%
    rounds: int = 0  # of interleaved timing; 0 for separate runs
    reason: str | None = None
    rerun: str | None = None


@dataclass(frozen=True, kw_only=True)
class CaseChange:
    """One case whose verdict changed. The ratios are worst error over bound."""

    op: str
    case: str
    backend: str
    change: Change
    base_status: Status | None = None  # None: the case is new
    head_status: Status | None = None  # None: it vanished
    base_ratio: float | None = None
    head_ratio: float | None = None
    reason: str | None = None
    rerun: str | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`speeds` has the largest slowdown first, and `changes` is in the order of `Change`."""

    schema: int = COMPARISON_SCHEMA
    base: Side
    head: Side
    shared: int = 0  # cases that both runs hold
    speeds: tuple[SpeedChange, ...] = ()
    changes: tuple[CaseChange, ...] = ()
    warnings: tuple[str, ...] = ()

    def with_verdict(self, verdict: Verdict | None) -> tuple[SpeedChange, ...]:
        return tuple(speed for speed in self.speeds if speed.verdict is verdict)

    def with_change(self, change: Change) -> tuple[CaseChange, ...]:
        return tuple(case for case in self.changes if case.change is change)

    @property
    def regressed(self) -> bool:
        """Whether anything is slower, newly failing, newly unsupported, gone or less accurate."""
        worse = any(case.change is not Change.FIXED for case in self.changes)
        return worse or bool(self.with_verdict(Verdict.SLOWER))


def read_comparison(path: Path) -> Comparison:
    """The comparison in a folder that `compare` or `bench --base` wrote, or in the file itself."""
    file = path / COMPARISON_JSON if path.is_dir() else path
    with open_text(file, MAX_COMPARISON_BYTES) as text:
        try:
            record = parse_json(text.read())
            schema = record.get("schema") if isinstance(record, dict) else None
            check_schema(schema, COMPARISON_SCHEMA, file)
            return decode(Comparison, record)
        except DecodeError as error:
            raise ResultsError(f"{file} is not a kernelgauge comparison: {error}") from None
