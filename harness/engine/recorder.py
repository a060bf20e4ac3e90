"""Writes the results file as reports come in, from this process or from pytest-xdist's workers."""

from pathlib import Path

import pytest

from kernelgauge.reports.results import REPORT_FILE, Results, ResultsWriter, Run

RECORDER = "kernelgauge-recorder"


class Recorder:
    """An earlier run's files stay in the folder until this one has something to put there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: ResultsWriter | None = None
        self.results: Results | None = None

    def begin(self, run: Run | str) -> None:
        (self._folder / REPORT_FILE).unlink(missing_ok=True)
        self._file = ResultsWriter(self._folder, run)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._file is None and (run := vars(report).get("kernelgauge_run")):
            self.begin(run)
        if self._file is not None and (check := vars(report).get("kernelgauge_check")):
            self._file.write(check)

    @pytest.hookimpl(tryfirst=True)  # before pytest-xdist waits for its workers to end
    def pytest_sessionfinish(self) -> None:
        if self._file is not None:
            self._file.close()
            self.results = finish(self._folder)


def finish(folder: Path) -> Results:
    """Read a folder's results back, and write its report beside them."""
    # Imported late, because this plugin is loaded into every pytest session on the machine.
    from kernelgauge.reports.html import write_report
    from kernelgauge.reports.reading import read_results

    results = read_results(folder)
    write_report([results], folder / REPORT_FILE)
    return results
