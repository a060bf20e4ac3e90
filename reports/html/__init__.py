"""The HTML report: one file that opens offline."""

from collections.abc import Sequence
from pathlib import Path

from kernelgauge.reports.comparison import Comparison
from kernelgauge.reports.html.page import render
from kernelgauge.reports.merge import merge
from kernelgauge.reports.results import Results

__all__ = ["write_report"]


def write_report(
    runs: Sequence[Results], path: Path, *, comparison: Comparison | None = None
) -> None:
    """Write the report on `runs`, merged, and on how they compare with a base."""
    page = render(merge(runs), [comparison] if comparison else [])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page)
