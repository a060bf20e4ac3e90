"""Running cases under NVIDIA's compute-sanitizer, and laying its findings at the right case."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from kernelgauge import execution
from kernelgauge.errors import UsageError
from kernelgauge.faults import Fault, KernelFault
from kernelgauge.workers.client import Worker

TOOLS = {
    # Libraries probe the driver with calls that are meant to fail.
    "memcheck": ["--report-api-errors", "no"],
    "racecheck": [],
}
_PREFIX = "========="
_FINDING = re.compile(rf"^{_PREFIX} (?!COMPUTE-SANITIZER|ERROR SUMMARY|RACECHECK SUMMARY)\S", re.M)
# The tool prints from a process of its own, a moment after the kernel has ended.
_PRINT_DELAY = 0.03
# Instrumented kernels run this much slower, or more.
_SLOWDOWN = 10


def executable() -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    found = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if found is None:
        raise UsageError("--sanitize needs compute-sanitizer, from the CUDA toolkit, on PATH")
    return found


class Sanitizer:
    """One worker for each tool. `spawn` makes a worker that runs under a command."""

    def __init__(self, spawn: Callable[[Iterable[str]], Worker]) -> None:
        self._workers = {
            tool: spawn([executable(), "--tool", tool, "--show-backtrace", "no", *flags])
            for tool, flags in TOOLS.items()
        }

    def run(self, job: execution.Job, timeout: float) -> None:
        # Guard pages, because the tool knows only whole allocations, and pools hand out parts.
        once = replace(job, twice=False, guard_pages=True)
        for tool, worker in self._workers.items():
            failure = None
            try:
                worker.call(execution.execute, once, timeout=timeout * _SLOWDOWN)
            except KernelFault as fault:
                failure = fault
            time.sleep(_PRINT_DELAY)
            # A crash's reason has taken what was printed before it.
            printed = f"{failure.reason if failure else ''}\n{worker.output()}"
            if found := _FINDING.search(printed):
                lines = printed[found.start() :].replace(_PREFIX, "").splitlines()[:6]
                text = "\n".join(line.strip() for line in lines if line.strip())
                failure = KernelFault(Fault.SANITIZER, f"{tool}: {text}")
            if failure is not None:
                worker.restart()  # the rest of this case's findings must not reach the next
                worker.output()
                raise failure

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
