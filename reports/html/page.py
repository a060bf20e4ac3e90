"""Assembles the page from its templates, styles, scripts and data."""

import base64
import gzip
import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from urllib.parse import urlencode

import jinja2

from kernelgauge.reports import units
from kernelgauge.reports.comparison import Change, Comparison
from kernelgauge.reports.findings import findings
from kernelgauge.reports.html import overview
from kernelgauge.reports.html.payload import payload, shortened
from kernelgauge.reports.merge import Merged
from kernelgauge.reports.reading import ResultsError
from kernelgauge.reports.results import UNBOUNDED_RATIO, Bench, Status
from kernelgauge.reports.statistics import Verdict

MOST_GRID_CELLS = 10_000
MOST_LISTED = 100  # findings, and entries of each other list that is written out as HTML

_PACKAGE = "kernelgauge.reports.html"
_STYLES = ("theme", "layout", "components", "tables")
# Joined into one module in this order: a file uses only what the files before it define.
_SCRIPTS = (
    *("dom", "units", "data", "state", "filters", "grid", "cases", "heatmap", "accuracy"),
    *("charts", "speed", "sweeps", "roofline", "changes", "history", "main"),
)


def render(merged: Merged, comparisons: Sequence[Comparison]) -> bytes:
    """The whole page, in UTF-8."""
    grid = overview.grid(merged.verdicts)
    if len(grid) * len(merged.columns) > MOST_GRID_CELLS:
        raise ResultsError(
            f"{len(grid):,} ops on {len(merged.columns):,} backends are too many for one report: "
            f"the limit is {MOST_GRID_CELLS:,} pairs"
        )
    found = findings(merged.verdicts)
    totals = Counter(overview.OUTCOMES[verdict.status] for verdict in merged.verdicts)
    has_benches = any(isinstance(verdict, Bench) for verdict in merged.verdicts)
    has_speeds = any(comparison.speeds for comparison in comparisons)
    charting, charting_hash = (
        _charting_library() if has_benches or has_speeds or merged.series else ("", "")
    )
    script = _joined("scripts", _SCRIPTS, "js")
    page = _template().render(
        merged=merged,
        comparisons=comparisons,
        findings=found,
        grid=grid,
        totals=totals,
        headline=overview.headline(merged, totals, found, comparisons),
        stale_defects=overview.stale_defects(merged.verdicts),
        steps=overview.latest_steps(merged.series),
        has_benches=has_benches,
        has_speeds=has_speeds,
        data=_packed(payload(merged, found, comparisons).encode()),
        charting=charting,
        style=_joined("styles", _STYLES, "css"),
        script=script,
        script_hashes=f"{_policy_hash(script.encode())} {charting_hash}",
    )
    return page.encode("utf-8", "replace")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=overview.counted,
        duration=units.duration,
        percent=units.percent,
        shortened=shortened,
        thousands="{:,}".format,
    )
    environment.globals.update(
        Change=Change,
        Status=Status,
        Verdict=Verdict,
        MOST_LISTED=MOST_LISTED,
        UNBOUNDED_RATIO=UNBOUNDED_RATIO,
        link=_link,
        worsened_cases=overview.worsened_cases,
    )
    return environment.get_template("report.html.jinja")


def _link(section: str, **choices: object) -> str:
    """An address within the page, as `scripts/state.js` reads it."""
    return f"#{section}?{urlencode(choices, errors='replace')}"


def _joined(folder: str, names: Sequence[str], suffix: str) -> str:
    assets = files(_PACKAGE) / folder
    return "\n".join((assets / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _packed(content: bytes) -> str:
    """Base64 has no character that means anything in HTML, so no text can break out of it."""
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _policy_hash(script: bytes) -> str:
    """Names a script in the Content-Security-Policy, which lets no other run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"


@cache
def _charting_library() -> tuple[str, str]:
    source = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8").encode()
    return _packed(source), _policy_hash(source)
