"""One side of one benchmark, as the harness sees it: verified, then staged in a worker."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from statistics import median
from typing import Any, TypeVar

from kernelgauge.bench import staging
from kernelgauge.bench.jobs import Job
from kernelgauge.bench.roofline import Ceilings
from kernelgauge.bench.rounds import Pace, Round, samples_of
from kernelgauge.checker import Checker
from kernelgauge.errors import Unsupported
from kernelgauge.faults import KernelFault
from kernelgauge.reports.results import AxisValue, Bench, Check, Status

ResultT = TypeVar("ResultT")


class Withdrawn(Exception):
    """A contender failed after it was verified. Its record says how."""


class Contender:
    """Making one verifies the kernel at the benchmark's size."""

    def __init__(self, job: Job, checker: Checker) -> None:
        self._job = job
        self._checker = checker
        self._check = checker.check(job.op, job.case, job.backend, sampled=True)
        self._clocks: Mapping[str, AxisValue] = {}

    @property
    def is_right(self) -> bool:
        return self._check.status is Status.PASS

    def stage(self) -> int:
        """Put the operands on the device, unless they are there. Returns the bytes that adds."""
        if not self.is_right or self._call(staging.is_staged):
            return 0
        op, case = self._job.op, self._job.case
        call = self._checker.trial(op, case, sampled=True).call
        return self._call(staging.stage, op.name, call, case.work().bytes)

    def calibrate(self) -> Pace:
        # Another benchmark's crash may have taken the worker, and these operands with it.
        self.stage()
        return self._call(staging.calibrate)

    def time_round(self, pace: Pace, seed: int) -> Round:
        return self._call(staging.time_round, pace, seed)

    def release(self) -> None:
        if self.is_right:
            self._clocks = self._call(staging.release)

    def restart(self) -> None:
        """End the worker, so that the next call gets a new process."""
        self._checker.pool.runner(self._job.backend).restart()

    def record(self, rounds: Sequence[Round], ceilings: Ceilings, pairing: str | None) -> Bench:
        job, work = self._job, self._job.case.work()
        verdict = {field.name: getattr(self._check, field.name) for field in fields(Check)}
        verdict["rerun"] = self._checker.settings.rerun(job.backend, job.case_id, "bench")
        bench = Bench(**verdict, name=job.name, sweep=job.sweep, bytes=work.bytes, flops=work.flops)
        if not (self.is_right and rounds):
            return bench
        samples = samples_of(rounds)
        return replace(
            bench,
            median_s=median(samples),
            samples_s=samples,
            method=rounds[0].method,
            roofline=ceilings.fraction(work, median(samples)),
            peak_bytes_s=ceilings.bytes_s,
            peak_flops_s=ceilings.rates.get(work.unit),
            clocks=self._clocks,
            pairing=pairing,
            rounds_s=tuple(each.best_s for each in rounds) if pairing else (),
        )

    def _call(self, function: Callable[..., ResultT], *arguments: Any) -> ResultT:
        backend, timeout = self._job.backend, self._checker.settings.timeout
        runner = self._checker.pool.runner(backend)
        try:
            return runner.submit(
                function, backend, self._job.case_id, *arguments, timeout=timeout
            )()
        except Unsupported as error:
            self._check = replace(self._check, status=Status.UNSUPPORTED, reason=str(error))
        except KernelFault as error:
            reason = f"it passed, then failed when it was called again for timing: {error.reason}"
            fault = error.fault
            self._check = replace(self._check, status=fault.status, fault=fault, reason=reason)
            if fault.spoils_process:
                self.restart()
        raise Withdrawn
