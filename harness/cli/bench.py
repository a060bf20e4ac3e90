"""`kernelgauge bench`: verify, then time, and with --base compare with a git revision."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge import provenance
from kernelgauge.bench.campaign import Campaign
from kernelgauge.bench.jobs import Job, select_jobs
from kernelgauge.bench.revision import Revision, export
from kernelgauge.bench.session import run_session
from kernelgauge.cli import options, summary
from kernelgauge.cli.compare import publish
from kernelgauge.cli.speeds import show_speeds
from kernelgauge.cli.terminal import Tally, say
from kernelgauge.engine.state import require_started
from kernelgauge.errors import UsageError
from kernelgauge.reports.compare import compare
from kernelgauge.reports.comparison import BASE_FOLDER, COMPARISON_JSON, COMPARISON_MARKDOWN
from kernelgauge.reports.html import write_report
from kernelgauge.reports.reading import read_results
from kernelgauge.reports.results import REPORT_FILE, RESULTS_FILE, Bench, ResultsWriter
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings

_LONGEST_BUDGET_S = 60.0


def bench(
    backend: options.Backends = None,
    op: options.Ops = None,
    keyword: options.Keyword = "",
    plugin: options.Plugins = None,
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

    interrupted = False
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
        jobs = list(select_jobs(selection, campaign.devices))
        measure = partial(_measure, campaign, settings, revision, folder)
        try:
            run_session(jobs, campaign.devices, keyword, measure, benchmark_json)
        except KeyboardInterrupt:
            interrupted = True
    for warning in campaign.warnings:
        say(warning, "yellow", stderr=True)
    status = _conclude(folder, gated=base is not None)
    raise typer.Exit(130 if interrupted else status)


def _make_room_for(file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    except OSError as error:
        raise UsageError(f"--benchmark-json {file}: {error.strerror}") from None
    if file.is_dir():
        raise UsageError(f"--benchmark-json {file} is a folder")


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
    campaign: Campaign,
    settings: Settings,
    revision: Revision | None,
    folder: Path,
    jobs: Sequence[Job],
) -> Mapping[Job, Bench]:
    """Write each record as soon as it is known."""
    if not jobs:
        cause = f"-k {settings.keyword!r} selects no benchmark" if settings.keyword else None
        raise UsageError(f"no case ran: {cause or 'no selected backend has a benchmark here'}")
    for stale in (
        REPORT_FILE,
        COMPARISON_JSON,
        COMPARISON_MARKDOWN,
        f"{BASE_FOLDER}/{RESULTS_FILE}",
    ):
        (folder / stale).unlink(missing_ok=True)
    run = provenance.run_record(settings, campaign.devices, campaign.absent, len(jobs), "bench")
    records = {}
    with ExitStack() as stack:
        head = stack.enter_context(closing(ResultsWriter(folder, run)))
        if revision is not None:
            survey = campaign.base
            base_run = replace(
                run,
                commit=revision.commit,
                dirty=False,
                branch=None,
                planned=sum(map(survey.has, jobs)),
                backends=survey.devices,
                absent={**campaign.absent, **survey.missing, **survey.broken},
            )
            base = stack.enter_context(closing(ResultsWriter(folder / BASE_FOLDER, base_run)))
        tally = stack.enter_context(Tally("Verifying and timing"))
        tally.expect(2 * len(jobs))
        for measured in campaign.run(jobs, partial(tally.count, failed=False)):
            records[measured.job] = measured.head
            head.write(measured.head)
            if measured.base is not None:
                base.write(measured.base)
            tally.count(failed=measured.head.status.is_failure)
    return records


def _conclude(folder: Path, *, gated: bool) -> int:
    results = read_results(folder)
    comparison = compare(read_results(folder / BASE_FOLDER), results) if gated else None
    write_report([results], folder / REPORT_FILE, comparison=comparison)
    show_speeds(results)
    summary.show(results, folder)
    if comparison is not None:
        publish(comparison, folder)
    return 1 if comparison and comparison.regressed else summary.exit_status(results)
