"""`kernelgauge bench`: verify, then time, and with --base compare with a git revision."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge.bench.campaign import Campaign
from kernelgauge.bench.jobs import Job, select_jobs
from kernelgauge.bench.recording import record
from kernelgauge.bench.revision import Revision, export
from kernelgauge.bench.session import run_session
from kernelgauge.cli import options, summary
from kernelgauge.cli.compare import publish
from kernelgauge.cli.model import ModelSource, announced_model
from kernelgauge.cli.speeds import show_speeds
from kernelgauge.cli.terminal import Tally, say
from kernelgauge.engine.state import require_started
from kernelgauge.errors import UsageError
from kernelgauge.reports.compare import compare
from kernelgauge.reports.comparison import BASE_FOLDER
from kernelgauge.reports.html import write_report
from kernelgauge.reports.reading import read_results
from kernelgauge.reports.results import REPORT_FILE, Bench
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings

_LONGEST_BUDGET_S = 60.0
_INTERRUPTED = 130


def bench(
    backend: options.Backends = None,
    op: options.Ops = None,
    keyword: options.Keyword = "",
    plugin: options.Plugins = None,
    model: ModelSource = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Time the working tree against this git revision."),
    ] = None,
    build: Annotated[
        str | None,
        typer.Option(metavar="COMMAND", help="Run this in the copy of --base, to compile it."),
    ] = None,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to sample an unsteady benchmark.")
    ] = 0.25,
    benchmark_json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write pytest-benchmark's JSON.")
    ] = None,
    seed: options.Seed = Settings.seed,
    timeout: options.Timeout = Settings.timeout,
    out: options.Out = None,
    known_defects: options.KnownDefects = None,
    max_memory: options.MaxMemory = None,
    require_gpu: options.RequireGpu = False,
) -> None:
    """Verify kernels at benchmark size, then time them. Exits 1 on a failure or a regression."""
    settings = Settings(
        backends=tuple(backend or ()),
        ops=tuple(op or ()),
        plugins=tuple(plugin or ()),
        keyword=keyword,
        model=announced_model(model),
        seed=seed,
        timeout=timeout,
        known_defects=tuple(known_defects or ()),
        max_memory_gib=max_memory,
        require_gpu=require_gpu,
    )
    if not 0 < budget <= _LONGEST_BUDGET_S:
        raise UsageError(f"--budget is above 0 and at most {_LONGEST_BUDGET_S:g} s, not {budget:g}")
    if build is not None and base is None:
        raise UsageError("--build compiles the base, so it needs --base")
    selection = Selection(settings)
    folder = options.writable_folder(
        out or Path(f"kernelgauge-{'rerun' if selection.is_exact else 'bench'}")
    )
    if benchmark_json is not None:
        _make_room_for(benchmark_json)

    with ExitStack() as stack:
        revision = None
        if base is not None:
            near = [*(Path(plugin).resolve().parent for plugin in settings.plugins), Path.cwd()]
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="kernelgauge-base-"))
            revision = export(base, near, Path(scratch), build)
            _warn_of_unversioned(selection, revision)
        names = [each.name for each in selection.backends]
        campaign = stack.enter_context(closing(Campaign(settings, names, revision, budget)))
        campaign.survey()
        _require_backends(settings, campaign)
        jobs = list(select_jobs(selection, settings.ops, campaign.devices, campaign.base.ops))
        measure = partial(_measure, campaign, folder, benchmark_json)
        run_session(jobs, campaign.devices, keyword, measure, benchmark_json)
    for warning in campaign.warnings:
        say(warning, "yellow", stderr=True)
    raise typer.Exit(_conclude(folder, gated=base is not None))


def _make_room_for(file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--benchmark-json {file}: {error.strerror}") from None
    if file.is_dir() or not os.access(file.parent, os.W_OK):
        raise UsageError(f"--benchmark-json {file} is not a file that can be written")


def _warn_of_unversioned(selection: Selection, revision: Revision) -> None:
    outside = [b.name for b in selection.backends if not revision.counterpart(b.source.path or "/")]
    if outside:
        warning = f"{', '.join(outside)}: not defined in {revision.root}, so the base has the same"
        say(f"{warning} definition as the working tree", "yellow", stderr=True)


def _require_backends(settings: Settings, campaign: Campaign) -> None:
    require_started(settings, campaign.devices, campaign.absent if settings.backends else {})
    for name, reason in campaign.base.broken.items():
        if name in settings.backends or not campaign.base.devices:
            raise UsageError(f"the backend {name} cannot start at the base: {reason}")


def _measure(
    campaign: Campaign, folder: Path, benchmark_json: Path | None, jobs: Sequence[Job]
) -> Mapping[Job, Bench]:
    if not jobs and (keyword := campaign.settings.keyword):
        raise UsageError(f"no case ran: -k {keyword!r} selects no benchmark")
    if not jobs:
        raise UsageError("no case ran: no selected op has a benchmark on a backend that runs here")
    if benchmark_json is not None and benchmark_json.is_file():
        benchmark_json.write_bytes(b"")  # if nothing gets a time, an earlier run's must not stay
    with Tally("Verifying and timing") as tally:
        tally.expect(2 * len(jobs))
        return record(campaign, jobs, folder, lambda failed: tally.count(failed=failed))


def _conclude(folder: Path, *, gated: bool) -> int:
    results = read_results(folder)
    comparison = compare(read_results(folder / BASE_FOLDER), results) if gated else None
    write_report([results], folder / REPORT_FILE, comparison=comparison)
    show_speeds(results)
    summary.show(results, folder)
    if comparison is not None:
        publish(comparison, folder)
    if results.unfinished:
        return _INTERRUPTED
    return 1 if comparison and comparison.regressed else summary.exit_status(results)
