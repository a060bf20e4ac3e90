"""Judges what the GPU job left. The code under test wrote it, so it is read only as data.

A pass has to be shown: whatever is missing, partial or about something else counts against it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kernelgauge.reports.comparison import Comparison, read_comparison
from kernelgauge.reports.github.plan import Plan
from kernelgauge.reports.merge import merge
from kernelgauge.reports.reading import ResultsError, read_results
from kernelgauge.reports.results import RESULTS_FILE, Check, Results, Status

CHECK_FOLDER = "check"
BENCH_FOLDER = "bench"


@dataclass(frozen=True, kw_only=True)
class Leg:
    """What one runner gave. A file that is unreadable or for another commit is None."""

    runner: str
    check: Results | None
    bench: Results | None
    comparison: Comparison | None
    problems: tuple[str, ...]

    @property
    def runs(self) -> list[Results]:
        return [results for results in (self.check, self.bench) if results]

    @property
    def verdicts(self) -> list[Check]:
        return [verdict for results in self.runs for verdict in results.verdicts]


@dataclass(frozen=True)
class Evidence:
    legs: tuple[Leg, ...]
    gpu_job: str  # as GitHub has it: success, failure, cancelled or skipped

    @property
    def runs(self) -> list[Results]:
        return [results for leg in self.legs for results in leg.runs]

    @property
    def comparisons(self) -> list[Comparison]:
        return [leg.comparison for leg in self.legs if leg.comparison]

    @property
    def failures(self) -> int:
        return sum(verdict.status.is_failure for leg in self.legs for verdict in leg.verdicts)

    @property
    def regressed(self) -> bool:
        return any(comparison.regressed for comparison in self.comparisons)

    @property
    def problems(self) -> list[str]:
        """What is wrong with the run itself, as plain text."""
        problems = [problem for leg in self.legs for problem in leg.problems]
        is_explained = self.gpu_job == "failure" and (self.failures or self.regressed)
        if self.gpu_job != "success" and not is_explained:
            problems.insert(0, f"The GPU job did not succeed. Its result: {self.gpu_job}.")
        return problems

    @property
    def passed(self) -> bool:
        return not (self.failures or self.regressed or self.problems)


def collect(folder: Path, plan: Plan, gpu_job: str) -> Evidence:
    """Reads `folder/RUNNER/check` and `folder/RUNNER/bench` for each runner of the plan."""
    legs = (_LegReader(folder, runner.name, plan).read() for runner in plan.runners)
    return Evidence(tuple(legs), gpu_job)


class _LegReader:
    def __init__(self, folder: Path, runner: str, plan: Plan) -> None:
        self._folder, self._runner, self._plan = folder, runner, plan
        self._problems: list[str] = []

    def read(self) -> Leg:
        check = bench = comparison = None
        if (self._folder / self._runner).is_dir():
            check, bench = self._results(CHECK_FOLDER), self._results(BENCH_FOLDER)
            comparison = self._comparison() if bench and self._plan.base else None
        else:
            self._problems.append(f"{self._runner} sent no results.")
        return Leg(
            runner=self._runner,
            check=check,
            bench=bench,
            comparison=comparison,
            problems=tuple(problem.replace(f"{self._folder}/", "") for problem in self._problems),
        )

    def _results(self, part: str) -> Results | None:
        source = f"{self._runner}/{part}"
        try:
            results = replace(read_results(self._folder / source / RESULTS_FILE), source=source)
            _expect(f"{source} is for", results.run.commit, self._plan.commit)
        except ResultsError as error:
            self._problems.append(str(error))
            return None
        self._problems.extend(_gaps(results, part))
        return results

    def _comparison(self) -> Comparison | None:
        source = f"{self._runner}/{BENCH_FOLDER}"
        try:
            comparison = read_comparison(self._folder / source)
            _expect(f"{source} has as its head", comparison.head.commit, self._plan.commit)
            _expect(f"{source} has as its base", comparison.base.commit, self._plan.base)
        except ResultsError as error:
            self._problems.append(str(error))
            return None
        return comparison


def _expect(subject: str, commit: str | None, expected: str) -> None:
    if commit != expected:
        raise ResultsError(f"{subject} commit {(commit or 'unknown')[:40]}, not {expected}.")


def _gaps(results: Results, part: str) -> Iterator[str]:
    yield from merge([results]).gaps
    verdicts = results.benches if part == BENCH_FOLDER else results.checks
    if all(verdict.status is Status.UNSUPPORTED for verdict in verdicts):
        yield f"No case was executed in {results.source}."
