"""`kernelgauge list` and `kernelgauge doctor`: what there is, and what runs here."""

import platform
from contextlib import closing
from importlib.metadata import version
from typing import Annotated

import typer

from kernelgauge import registry
from kernelgauge.backend import Backend
from kernelgauge.cli import options
from kernelgauge.cli.summary import show_backends
from kernelgauge.cli.terminal import say, table
from kernelgauge.engine.state import require_started
from kernelgauge.errors import UsageError
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings
from kernelgauge.workers import sanitizer
from kernelgauge.workers.pool import Pool


def list_(
    backend: options.Backends = None,
    op: options.Ops = None,
    plugin: options.Plugins = None,
    tier: options.Tier = Settings.tier,
    cases: Annotated[bool, typer.Option("--cases", help="Print the tier's case ids.")] = False,
) -> None:
    """List the ops and the backends."""
    names = tuple(backend or ())
    settings = Settings(backends=names, ops=tuple(op or ()), plugins=tuple(plugin or ()), tier=tier)
    selection = Selection(settings)
    ops = [registry.op(name) for name in op or (selection.ops if names else registry.op_names())]
    if cases:
        typer.echo("\n".join(each.case_id(case) for each in ops for case in selection.cases(each)))
        return
    for each in ops:
        say(each.signature)
    say()
    table(("backend", "arrays", "device", "ops"), map(_row, selection.backends))


def _row(backend: Backend) -> tuple[str, ...]:
    offered = "all" if backend.ops == registry.op_names() else ", ".join(backend.ops) or "none"
    return backend.name, backend.arrays, backend.device, offered


def doctor(backend: options.Backends = None, plugin: options.Plugins = None) -> None:
    """Say which backends run here, and how to enable the others."""
    settings = Settings(backends=tuple(backend or ()), plugins=tuple(plugin or ()))
    names = [each.name for each in Selection(settings).backends]
    say(f"kernelgauge {version('kernelgauge')}, Python {platform.python_version()}\n")
    with closing(Pool(settings)) as pool:
        present, absent = pool.survey(names)
    require_started(settings, present, absent if backend else {})
    show_backends(present, absent)
    say()
    try:
        say(f"--sanitize uses {sanitizer.executable()}")
    except UsageError as error:
        say(str(error), "dim")
    if not any(device.gpu for device in present.values()):
        say("No backend runs on a GPU here.", "yellow")
