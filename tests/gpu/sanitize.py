"""Runs every instance of the bundled CUDA kernels under memcheck and racecheck.

    python -m tests.gpu.sanitize [--op NAME]... [-n PROCESSES]

The sanitizer is too slow for a whole tier, so each instance gets the smallest case of the full tier
that launches it, and the smallest that launches it in several blocks. Planted faults go first, to
show that the tools can fail. It needs an NVIDIA GPU.
"""

import argparse
import math
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import kernelgauge as kg
from kernelgauge import cuda, registry
from kernelgauge.checker import Checker
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings
from tests.cuda.compile_all import bound
from tests.cuda_emulator.runtime import HostRuntime

PLANTED = Path(__file__).with_name("sanitizer_faults.py")
# Each gives the right values, so that nothing but its tool can fail it.
FINDS = {"sound": None, "overreads": "memcheck", "races": "racecheck"}


def covering_cases(name):
    """Ids of an op's cases, and how many instances they launch on an H100 or H200."""
    op, smallest = registry.op(name), {}

    def record(module, instance, grid, *_, **__):
        blocks = math.prod(grid) if isinstance(grid, tuple | list) else grid
        if blocks:
            smallest.setdefault((instance, blocks > 1), case)

    with mock.patch.object(cuda.Module, "launch", record), cuda.use_runtime(HostRuntime()):
        for case in sorted(op.cases("full"), key=lambda case: case.elements()):
            if getattr(case, "repeat", 1) == 1:
                with suppress(kg.Unsupported):
                    bound(op, op.call(case, seed=0))()
    ids = [op.case_id(case) for case in dict.fromkeys(smallest.values())]
    return ids, len({instance for instance, _ in smallest})


def sanitized(ids):
    statuses = Counter()
    with Checker(Settings(sanitize=True, guard_pages=True)) as checker:
        for case_id in ids:
            name, _, axes = case_id.removesuffix("]").partition("[")
            op = registry.op(name)
            check = checker.check(op, op.parse(axes), "cupy")
            statuses[check.status] += 1
            print(f"{check.status} {case_id} {check.seconds:.1f} s", check.reason or "", flush=True)
    return statuses


def planted_faults_are_found():
    registry.load_plugin(str(PLANTED))
    op, found = registry.op("rowsum"), {}
    with Checker(Settings(sanitize=True, plugins=(str(PLANTED),))) as checker:
        for backend in FINDS:
            check = checker.check(op, op.parse("cols:64-dtype:f32"), backend)
            print(f"{backend}: {check.status}", check.reason or "", flush=True)
            found[backend] = check.reason and check.reason.partition(":")[0]
    return found == FINDS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--op", action="append", choices=registry.backend("cupy").ops)
    parser.add_argument("-n", type=int, default=4)
    options = parser.parse_args()
    if not planted_faults_are_found():
        sys.exit("the sanitizer did not judge the planted faults rightly")
    with ProcessPoolExecutor(options.n) as pool:
        chosen = list(pool.map(covering_cases, options.op or registry.backend("cupy").ops))
        ids = [case for cases, _ in chosen for case in cases]
        shares = [ids[first :: options.n] for first in range(options.n)]
        statuses = sum(pool.map(sanitized, shares), Counter())
    print(f"{statuses[Status.PASS]} of {len(ids)} cases are clean")
    return int(statuses[Status.PASS] != len(ids))


if __name__ == "__main__":
    sys.exit(main())
