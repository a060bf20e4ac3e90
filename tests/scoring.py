"""Scores kernelgauge, and the usual tolerances beside it, on the specimens in tests/mutants.

docs/scoring.md gives the method. The exit status is 1 if kernelgauge misses a fault or rejects a
correct kernel, or if a specimen fails by accident.
"""

import argparse
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed

from kernelgauge.cli.terminal import say, table
from kernelgauge.engine import spread
from kernelgauge.errors import Unavailable
from kernelgauge.op import TIERS
from tests.mutants import Kind, specimens
from tests.mutants._judging import ALL, ALONE, OURS, TABLE, score

KINDS = ("faults", "correct", *(kind.name.lower() for kind in Kind))


def _count(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def _parser():
    parser = argparse.ArgumentParser("python -m tests.scoring", description=__doc__)
    add = parser.add_argument
    add("--op", action="append", help="only this op's specimens")
    add("--name", action="append", help="only specimens whose name holds this text")
    add("--kind", action="append", choices=KINDS, help="only specimens of this kind")
    add("--tier", action="append", choices=TIERS, help="only specimens of this tier")
    add("--seed", type=int, default=0, help="the first seed, and the one that the table is of")
    add("--seeds", type=_count, default=1, help="how many seeds the correct kernels must pass")
    add("--alone", action="store_true", help="leave the tolerances out")
    add("-n", type=_count, default=spread.cores(), help="processes")
    return parser


def _is_selected(specimen, arguments):
    kinds = {"faults", specimen.kind.name.lower()} if specimen.kind else {"correct"}
    return (
        specimen.op in (arguments.op or [specimen.op])
        and specimen.tier in (arguments.tier or TIERS)
        and any(text in specimen.name for text in arguments.name or [""])
        and not kinds.isdisjoint(arguments.kind or KINDS)
    )


def _task(names, cells, seed):
    started = time.perf_counter()
    records = score([each for each in specimens() if each.name in names], cells, seed=seed)
    return records, time.perf_counter() - started


def _finished(tasks, processes):
    """Each task with its records, as it ends."""
    # One thread for each process: on arrays this small, more only wait for each other.
    share = {"workerid": "gw0", "workercount": spread.cores()}
    spread.introduce(share)
    pool = ProcessPoolExecutor(processes, initializer=spread.take_share, initargs=[share])
    try:
        running = {pool.submit(_task, names, *key[2:]): key for key, names in tasks.items()}
        for number, future in enumerate(as_completed(running), 1):
            (op, tier, _, seed), (records, seconds) = running[future], future.result()
            say(f"[{number}/{len(tasks)}] {op}, {tier} tier, seed {seed}: {seconds:.1f} s", "bold")
            yield seed, records
    finally:
        pool.shutdown(cancel_futures=True)


def outcome(specimen, record, cells=ALONE):
    """Whether kernelgauge was right about a specimen, and a line that says what happened."""
    if record.accident:
        return False, f"ACCIDENT {specimen.name}: {record.accident}"
    check = record.rejected.get((OURS, ALL))
    is_fault = specimen.kind is not None
    if check is None:
        line = f"{'SURVIVED' if is_fault else 'passed'} {specimen.name}: {record.passed} cases"
    else:
        found = f"{check.case}: {check.reason.splitlines()[0]}"
        line = f"{'caught' if is_fault else 'FALSE ALARM'} {specimen.name}: {found}"
    mistaken = [cell for cell in cells if (cell in record.rejected) != is_fault]
    if others := [" on ".join(cell) for cell in mistaken if cell != (OURS, ALL)]:
        line += f"\n    {'missed' if is_fault else 'rejected'} by {'; '.join(others)}"
    return (OURS, ALL) not in mistaken, line


def _table(chosen, records, cells):
    def rejected(cell, *, faults):
        group = [records[each.name] for each in chosen if bool(each.kind) == faults]
        return f"{sum(cell in record.rejected for record in group)} of {len(group)}"

    table(
        ("rule", "inputs", "faults caught", "false alarms"),
        [(*cell, rejected(cell, faults=True), rejected(cell, faults=False)) for cell in cells],
    )


def main(command_line=None):
    parser = _parser()
    arguments = parser.parse_args(command_line)
    chosen = {each.name: each for each in specimens() if _is_selected(each, arguments)}
    if not chosen:
        parser.error("no specimen is selected")
    cells, first = ALONE if arguments.alone else TABLE, arguments.seed
    tasks = defaultdict(list)
    for seed in range(first, first + arguments.seeds):
        for each in (each for each in chosen.values() if seed == first or not each.kind):
            tasks[each.op, each.tier, cells if seed == first else ALONE, seed].append(each.name)

    tabled, problems, passes = {}, [], 0
    try:
        for seed, records in _finished(tasks, arguments.n):
            tabled.update(records if seed == first else {})
            for name, record in records.items():
                is_right, line = outcome(chosen[name], record, cells if seed == first else ALONE)
                say(f"  {line}")
                problems += [] if is_right else [f"seed {seed}: {line}"]
                passes += 0 if chosen[name].kind else record.passed
    except Unavailable as error:
        parser.exit(2, f"a specimen cannot run here: {error}\n")
    say()
    _table(chosen.values(), tabled, cells)
    if passes:
        say(f"Correct kernels passed {passes} checks; seeds: {arguments.seeds}, from {first}.")
    for problem in problems:
        say(problem, "red")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
