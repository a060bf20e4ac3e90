"""Scores kernelgauge, and the usual tolerances beside it, on the specimens in tests/mutants.

    python -m tests.scoring [--op NAME]... [--seeds N] [--alone] [--tier TIER]...

Every rule sees the same shapes and layouts. "Plain" inputs are the cases whose `data` axis is at
its default, which is random normal values. The tolerances are given every crash, exception and
unwritten element, but not what only guards or a second run can show.
"""

import argparse
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np

from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.cli.terminal import say, table
from kernelgauge.engine import spread
from kernelgauge.faults import Fault
from kernelgauge.op import TIERS
from kernelgauge.references.formats import FLOATS, wide
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings
from tests.mutants import specimens

OURS = "kernelgauge"
PLAIN, ALL = "plain random inputs", "kernelgauge's inputs"
UNSEEN_BY_A_TOLERANCE = (Fault.WROTE_OUTSIDE, Fault.CHANGED_INPUT, Fault.SANITIZER)


def allclose(tolerance, got, expected):
    return np.allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def nmse(limit, got, expected):
    finite = np.isfinite(expected)
    if not np.array_equal(got[~finite], expected[~finite], equal_nan=True):
        return False
    return np.square(got - expected)[finite].sum() <= limit * np.square(expected[finite]).sum()


TOLERANCES = {
    "allclose at 1e-2": partial(allclose, 1e-2),
    "allclose at 1e-3": partial(allclose, 1e-3),
    "NMSE at 5e-4": partial(nmse, 5e-4),
}


class Witness(Checker):
    """Keeps each kernel's outputs, for the tolerances to judge too."""

    outcome = None

    def _outcome(self, trial, backend):
        self.outcome = super()._outcome(trial, backend)
        return self.outcome

    def rejections(self, trial, backend, rules):
        """The rules that reject the kernel on this case, and kernelgauge's verdict."""
        self.outcome = None
        check = self.judge(trial, backend)
        if check.fault == Fault.BROKEN_OP:
            raise RuntimeError(f"{check.case}: {check.reason}")
        rejecting = {OURS} if check.status.is_failure else set()
        for rule in set(rules) - {OURS} if check.status != Status.UNSUPPORTED else ():
            if self.outcome is None:
                accepted = check.fault in UNSEEN_BY_A_TOLERANCE
            else:
                accepted = all(map(partial(self._accepts, rule, trial), self.outcome.runs[0]))
            rejecting |= set() if accepted else {rule}
        return rejecting, check

    def _accepts(self, rule, trial, name):
        expected, got = trial.expected[name], self.outcome.runs[0][name]
        value = expected.value
        if expected.dtype in FLOATS:  # as a hand-written test would, it lets true overflow be inf
            value = np.where(
                abs(value) >= FLOATS[expected.dtype].past_largest, value * np.inf, value
            )
        got = wide(expected.decode(got) if expected.decode else got)
        if expected.alternative is not None:
            got = np.where(np.isclose(got, expected.alternative, equal_nan=True), value, got)
        return TOLERANCES[rule](got, np.broadcast_to(value, got.shape))


@np.errstate(all="ignore")
def score(chosen, tier, seed, rules, inputs):
    """For specimens of one op: {name: {(rule, inputs): the first case rejected, and why}}."""
    op = registry.op(chosen[0].op)
    found = {specimen.backend.name: {} for specimen in chosen}
    ran = set()
    with ExitStack() as stack:
        settings = {"tier": tier, "seed": seed, "timeout": 30}
        checkers = [
            stack.enter_context(Witness(Settings(isolate=i, **settings))) for i in (False, True)
        ]
        for case in op.cases(tier):
            trial = checkers[0].trial(op, case)
            plain = getattr(case, "data", None) == getattr(op.case, "data", None)
            for specimen in chosen:
                name = specimen.backend.name
                cells = [(r, i) for r in rules for i in inputs if plain or i == ALL]
                if open_rules := {cell[0] for cell in cells if cell not in found[name]}:
                    rejecting, check = checkers[specimen.isolated].rejections(
                        trial, name, open_rules
                    )
                    ran |= set() if check.status == Status.UNSUPPORTED else {name}
                    for cell in (cell for cell in cells if cell[0] in rejecting):
                        found[name].setdefault(cell, check)
    if idle := found.keys() - ran:
        raise RuntimeError(f"no case ran for {sorted(idle)}")
    return found


def _task(names, *rest):
    return score([each for each in specimens() if each.backend.name in names], *rest)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", action="append", help="only this op's specimens")
    parser.add_argument("--tier", action="append", choices=TIERS, help="only faults of this tier")
    parser.add_argument("--seeds", type=int, default=1, help="seeds for the correct kernels")
    parser.add_argument("--alone", action="store_true", help="leave the tolerances out")
    parser.add_argument("-n", type=int, default=spread.cores(), help="processes")
    arguments = parser.parse_args()
    chosen = [
        each
        for each in specimens()
        if each.op in (arguments.op or [each.op]) and each.tier in (arguments.tier or TIERS)
    ]
    if not chosen:
        parser.error("no specimen is selected")
    rules, inputs = ([OURS], [ALL]) if arguments.alone else ([OURS, *TOLERANCES], [PLAIN, ALL])
    tasks = defaultdict(list)
    for each in chosen:
        for seed in range(1 if each.kind else arguments.seeds):
            tasks[each.op, each.tier, seed].append(each.backend.name)
    found = defaultdict(dict)
    share = {"workerid": "gw0", "workercount": arguments.n}
    with ProcessPoolExecutor(arguments.n, initializer=spread.take_share, initargs=[share]) as pool:
        running = [
            pool.submit(
                _task, names, tier, seed, *((rules, inputs) if seed == 0 else ([OURS], [ALL]))
            )
            for (_, tier, seed), names in tasks.items()
        ]
        for task in running:
            for name, cells in task.result().items():
                found[name].update(cells)
    return _report(chosen, found, rules, inputs, arguments.seeds)


def _report(chosen, found, rules, inputs, seeds):
    faults = [each.backend.name for each in chosen if each.kind]
    right = [each.backend.name for each in chosen if not each.kind]

    def rejected(names, cell):
        return f"{sum(cell in found[name] for name in names)} of {len(names)}"

    cells = [(rule, kind) for rule in rules for kind in inputs]
    table(
        ("rule", "inputs", "faults caught", "false alarms"),
        [(*cell, rejected(faults, cell), rejected(right, cell)) for cell in cells],
    )
    say(f"kernelgauge judged each correct kernel with {seeds} seeds.")
    survivors = [name for name in faults if (OURS, ALL) not in found[name]]
    alarms = [found[name][OURS, ALL] for name in right if (OURS, ALL) in found[name]]
    for name in survivors:
        say(f"SURVIVED {name}")
    for check in alarms:
        say(f"FALSE ALARM {check.rerun}\n  {check.reason}")
    return int(bool(survivors or alarms))


if __name__ == "__main__":
    sys.exit(main())
