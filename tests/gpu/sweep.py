"""Times other values of the bundled kernels' tuning constants, on their benchmarks.

    python -m tests.gpu.sweep [--backend NAME] [--name CONSTANT]...

Each value is verified, then timed as `kernelgauge bench` does it. Nothing is written: put the best
value in the source, and run the op's checks.
"""

import argparse
import importlib
import re
from statistics import geometric_mean, median

from kernelgauge import registry
from kernelgauge.bench.contender import Contender
from kernelgauge.bench.jobs import Job
from kernelgauge.bench.rounds import samples_of, time_alone
from kernelgauge.checker import Checker
from kernelgauge.settings import Settings
from tests.gpu.sweeps import SWEEPS

BUDGET_S = 0.05


def assign(module, name, value):
    setattr(importlib.import_module(module), name, value)


def benchmarks(sweep):
    ops = map(registry.op, registry.op_names())
    named = ((op, each) for op in ops for each in op.benchmarks)
    return [(op, each) for op, each in named if re.match(sweep.cases, op.case_id(each.case))]


def microseconds(job, checker):
    """None for a wrong kernel."""
    contender = Contender(job, checker)
    if not contender.is_right:
        return None
    samples = samples_of(time_alone(contender, BUDGET_S))
    contender.release()
    return 1e6 * median(samples)


def run(sweep):
    with Checker(Settings()) as checker:
        gpu, worker = checker.pool.device(sweep.backend).gpu, checker.pool.runner(sweep.backend)
        rows = {value: [] for value in sweep.values}
        print(f"\n{sweep.module}.{sweep.name}, in µs")
        for op, benchmark in benchmarks(sweep):
            job = Job(op, benchmark.case if gpu else benchmark.small, sweep.backend)
            print(" ", job.case_id, flush=True)
            for value, row in rows.items():
                worker.call(assign, sweep.module, sweep.name, value)
                row.append(microseconds(job, checker))
    for value, row in rows.items():
        times = " ".join("wrong" if each is None else f"{each:.1f}" for each in row)
        print(f"  {value}: {times}", f"(mean {geometric_mean(row):.1f})" if all(row) else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", choices=["cupy", "wgpu"])
    parser.add_argument("--name", action="append", choices=[sweep.name for sweep in SWEEPS])
    options = parser.parse_args()
    for sweep in SWEEPS:
        if options.backend in (None, sweep.backend) and sweep.name in (
            options.name or [sweep.name]
        ):
            run(sweep)


if __name__ == "__main__":
    # Under its own name, so that a worker can import `assign`.
    importlib.import_module(__spec__.name).main()
