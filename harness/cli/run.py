"""`kernelgauge run`: a thin front to pytest."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge.cli import options, summary
from kernelgauge.cli.model import ModelSource, announced_model
from kernelgauge.cli.session import run_session
from kernelgauge.defects import read_defects
from kernelgauge.engine.spread import cores
from kernelgauge.errors import UsageError
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings
from kernelgauge.workers import sanitizer

_MOST_AUTOMATIC_WORKERS = 16
_MOST_WORKERS = 256
# A worker takes seconds to start, which pays only if it has this many kernels to check.
_KERNELS_PER_WORKER = 2


def run(
    backend: options.Backends = None,
    op: options.Ops = None,
    keyword: options.Keyword = "",
    plugin: options.Plugins = None,
    model: ModelSource = None,
    tier: options.Tier = Settings.tier,
    seed: options.Seed = Settings.seed,
    timeout: options.Timeout = Settings.timeout,
    workers: Annotated[
        str,
        typer.Option("-n", metavar="WORKERS", help="Processes. auto: one a core, if that pays."),
    ] = "auto",
    out: options.Out = None,
    known_defects: options.KnownDefects = None,
    guard_pages: options.GuardPages = False,
    sanitize: options.Sanitize = False,
    max_memory: options.MaxMemory = None,
    shard: options.Shard = None,
    require_gpu: options.RequireGpu = False,
    no_isolation: Annotated[
        bool, typer.Option("--no-isolation", help="Run kernels in this process, for a debugger.")
    ] = False,
    exit_first: Annotated[bool, typer.Option("-x", help="Stop at the first failure.")] = False,
    last_failed: Annotated[
        bool, typer.Option("--lf", help="Run what failed in the last run with this --out.")
    ] = False,
    junitxml: Annotated[Path | None, typer.Option(help="Also write JUnit XML here.")] = None,
    tx: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="A pytest-xdist worker, such as ssh=HOST. Repeats."),
    ] = None,
) -> None:
    """Check kernels against float64 references."""
    settings = Settings(
        backends=tuple(backend or ()),
        ops=tuple(op or ()),
        plugins=tuple(plugin or ()),
        keyword=keyword,
        model=announced_model(model),
        tier=tier,
        seed=seed,
        timeout=timeout,
        known_defects=tuple(known_defects or ()),
        guard_pages=guard_pages,
        isolate=not no_isolation,
        sanitize=sanitize,
        max_memory_gib=max_memory,
        shard=options.parse_shard(shard),
        require_gpu=require_gpu,
    )
    selection = Selection(settings)
    read_defects(settings.known_defects)
    if sanitize:
        sanitizer.executable()
    if not selection.ops:
        raise UsageError("no case ran: no selected backend has a kernel for a selected op")
    # Rerunning one failure must not overwrite the report that listed it.
    default = "kernelgauge-rerun" if selection.is_exact else "kernelgauge-results"
    folder = options.writable_folder(out or Path(default))

    flags = [*(["-x"] if exit_first else []), *(["--lf"] if last_failed else [])]
    if junitxml is not None:
        flags.append(f"--junitxml={junitxml}")
    if tx:
        flags += ["--dist=load", *(f"--tx={spec}" for spec in tx)]
    elif (count := _worker_count(workers, selection, settings)) > 1:
        flags.append(f"--numprocesses={count}")
    ending = run_session(replace(settings, out=str(folder)), flags)
    summary.show(ending.results, folder)
    if ending.misuse is not None and not ending.interrupted:
        raise UsageError(ending.misuse)
    summary.conclude(ending.results, interrupted=ending.interrupted, require_gpu=require_gpu)


def _worker_count(text: str, selection: Selection, settings: Settings) -> int:
    if text != "auto":
        if not (text.isascii() and text.isdigit() and int(text) <= _MOST_WORKERS):
            raise UsageError(f"-n is auto or a number up to {_MOST_WORKERS}, not {text!r}")
        return int(text)
    if settings.keyword or settings.tier == "huge" or not settings.isolate:
        return 1
    kernels = sum(len(set(backend.ops) & set(selection.ops)) for backend in selection.backends)
    return min(cores(), _MOST_AUTOMATIC_WORKERS, kernels // _KERNELS_PER_WORKER)
