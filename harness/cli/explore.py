"""`kernelgauge fuzz` and `kernelgauge shrink`: cases beyond the matrices."""

import shlex
import time
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge import provenance, registry, reproducer
from kernelgauge.case import Case
from kernelgauge.checker import Checker
from kernelgauge.cli import options, summary
from kernelgauge.cli.terminal import Tally, say
from kernelgauge.engine.recorder import finish
from kernelgauge.engine.state import require_started
from kernelgauge.errors import UsageError
from kernelgauge.faults import Fault
from kernelgauge.fuzzing import fuzzed_cases
from kernelgauge.reports.results import Check, ResultsWriter
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings
from kernelgauge.shrinking import Shrinker, fails

Seconds = Annotated[float, typer.Option("--seconds", min=0, max=86400, help="The time budget.")]


def fuzz(
    backend: options.Backends = None,
    op: options.Ops = None,
    plugin: options.Plugins = None,
    seconds: Seconds = 60.0,
    cases: Annotated[int | None, typer.Option(min=1, help="Stop after this many cases.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the cases and their inputs.")] = Settings.seed,
    timeout: options.Timeout = Settings.timeout,
    out: options.Out = None,
    known_defects: options.KnownDefects = None,
    guard_pages: options.GuardPages = False,
    require_gpu: options.RequireGpu = False,
) -> None:
    """Check random valid cases for a while. One seed always gives the same ones."""
    settings = Settings(
        backends=tuple(backend or ()),
        ops=tuple(op or ()),
        plugins=tuple(plugin or ()),
        seed=seed,
        timeout=timeout,
        known_defects=tuple(known_defects or ()),
        guard_pages=guard_pages,
        require_gpu=require_gpu,
    )
    selection = Selection(settings)
    folder = options.writable_folder(out or Path("kernelgauge-fuzz"))
    with Checker(settings) as checker, Tally("Fuzzing") as tally:
        present, absent = checker.pool.survey(each.name for each in selection.backends)
        require_started(settings, present, absent if backend else {})
        able = {n: [b for b in present if n in registry.backend(b).ops] for n in selection.ops}
        ops = [registry.op(name) for name, backends in able.items() if backends]
        if not ops:
            raise UsageError("no case ran: no backend that runs here has a selected op")
        run = replace(provenance.run_record(settings, present, absent, None, "fuzz"), tier="fuzz")
        deadline = time.monotonic() + seconds
        interrupted = True
        with closing(ResultsWriter(folder, run)) as writer, suppress(KeyboardInterrupt):
            for drawn, case in islice(fuzzed_cases(ops, seed), cases):
                for name in able[drawn.name]:
                    check = checker.check(drawn, case, name)
                    writer.write(check)
                    tally.record(check)
                if time.monotonic() > deadline:
                    break
            interrupted = False
    results = finish(folder)
    summary.show(results, folder)
    summary.conclude(results, interrupted=interrupted, require_gpu=require_gpu)


def shrink(
    backend: Annotated[str, typer.Option(metavar="NAME", help="The backend that fails.")],
    case: Annotated[str, typer.Argument(help="The failing case's id.", show_default=False)] = "",
    keyword: Annotated[str, typer.Option("-k", metavar="CASE", help="The same, as in run.")] = "",
    plugin: options.Plugins = None,
    op: Annotated[list[str] | None, typer.Option("--op", hidden=True)] = None,
    seconds: Seconds = 300.0,
    seed: options.Seed = Settings.seed,
    timeout: options.Timeout = Settings.timeout,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the case is saved.")] = Path(
        "kernelgauge-shrunk"
    ),
    guard_pages: options.GuardPages = False,
    sanitize: options.Sanitize = False,
) -> None:
    """Reduce a failing case, say which axes matter, and save it for a bug report.

    Put `shrink` in place of `run` in a failure's rerun command. Exits 1 if the case fails.
    """
    settings = Settings(
        backends=(backend,),
        ops=tuple(op or ()),
        plugins=tuple(plugin or ()),
        keyword=case or keyword,
        seed=seed,
        timeout=timeout,
        guard_pages=guard_pages,
        sanitize=sanitize,
    )
    selection = Selection(settings)
    named = [(o, c) for o in map(registry.op, selection.ops) for c in selection.spellings(o)]
    if not selection.is_exact or len(named) != 1:
        raise UsageError(
            f"shrink takes one case id, such as 'softmax[cols:33]', of an op of {backend}"
        )
    declared, start = named[0]
    folder = options.writable_folder(out)
    with Checker(settings) as checker, Tally("Shrinking") as tally:
        present, absent = checker.pool.survey([backend])
        require_started(settings, present, absent)

        def attempt(candidate: Case) -> Check:
            tally.count(failed=False)
            return checker.check(declared, candidate, backend)

        shrinker = Shrinker(declared, attempt, seconds)
        if not fails(first := shrinker.result(start)):
            raise UsageError(f"nothing to shrink: {first.case} on {backend} is {first.status}")
        if first.fault == Fault.BROKEN_OP:
            raise UsageError(f"nothing to shrink: {first.reason}")
        smallest = shrinker.smallest(start)
        conditions = shrinker.conditions(smallest, start)
        check = shrinker.result(smallest)
        script = reproducer.save(folder, checker.trial(declared, smallest), check, settings)
    with closing(
        ResultsWriter(folder, provenance.run_record(settings, present, {}, 1, "shrink"))
    ) as writer:
        writer.write(check)
    say(f"Smallest failing case, after {len(shrinker.checks)} runs: {check.case}", "bold")
    say(f"  {check.reason}")
    if conditions:
        say(f"It fails only when {' and '.join(conditions)}")
    else:
        say("It fails for every value tried of every axis.")
    if shrinker.out_of_time:
        say("The time budget ran out, so a smaller case or more conditions may exist.", "yellow")
    say(f"rerun: {check.rerun}", "cyan")
    say(f"Saved with its inputs and expected values: python {shlex.quote(str(script))}")
    raise typer.Exit(1)
