"""From an op, a case and a backend to a result."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Any

from kernelgauge import execution, machine, registry
from kernelgauge.case import Case, axes_of
from kernelgauge.defects import read_defects
from kernelgauge.errors import Unavailable, Unsupported, UsageError
from kernelgauge.faults import Fault, KernelFault
from kernelgauge.op import Needs, Op
from kernelgauge.patience import Patience
from kernelgauge.references.precision import BeyondPrecision, Precision
from kernelgauge.reports.results import Check, Status
from kernelgauge.settings import Settings
from kernelgauge.trial import Trial, Verdict
from kernelgauge.workers.pool import Pool

_GIB = 1 << 30
# A reference keeps about this many bytes of float64 values and bounds for each element.
_REFERENCE_BYTES = 128
# A sampled case is held as its inputs, their guarded images, and what is read back.
_SAMPLED_COPIES = 6
_LONGEST_REASON = 4000


def _storable(reason: str) -> str:
    """Cut short, and without the lone surrogates that strict JSON readers refuse."""
    return reason[:_LONGEST_REASON].encode(errors="backslashreplace").decode()


class Checker:
    """Close it, or use it in `with`, to end its workers.

    It keeps the last case's inputs and reference, so check one case on all backends in a row.
    sharers: how many such checkers run on this machine at once.
    """

    def __init__(self, settings: Settings, *, sharers: int = 1) -> None:
        self.settings = settings
        self._defects = read_defects(settings.known_defects)
        self.pool = Pool(settings)
        default_cap = 0.75 * machine.memory_bytes() / sharers / _GIB
        self._cap_gib = settings.max_memory_gib or default_cap
        self._trial: Trial | None = None
        self._patience: dict[str, Patience] = defaultdict(lambda: Patience(settings.timeout))
        self._objections: dict[tuple[str, str, Needs], str | None] = {}

    def __enter__(self) -> "Checker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.pool.close()

    def trial(self, op: Op[Any], case: Case, *, sampled: bool = False) -> Trial:
        trial = Trial(op, case, self.settings.seed, sampled)
        if self._trial is None or self._trial != trial:
            self._trial = trial
        return self._trial

    def check(self, op: Op[Any], case: Case, backend: str, *, sampled: bool = False) -> Check:
        """Raises `Unavailable` if the backend cannot start."""
        return self.judge(self.trial(op, case, sampled=sampled), backend)

    def judge(self, trial: Trial, backend: str) -> Check:
        op, case, device = trial.op, trial.case, self.pool.device(backend)
        started = time.perf_counter()
        precision = Precision()
        try:
            verdict, precision = self._verdict(trial, backend)
            status = verdict.fault.status if verdict.fault else Status.PASS
        except Unsupported as error:
            verdict, status = Verdict(reason=str(error) or "declined"), Status.UNSUPPORTED
        case_id = op.case_id(case)
        check = Check(
            op=op.name,
            case=case_id,
            backend=backend,
            status=status,
            ratio=verdict.ratio,
            reason=verdict.reason and _storable(verdict.reason),
            fault=verdict.fault,
            axes=axes_of(case),
            precision=str(precision) or None,
            mismatch=verdict.mismatch,
            rerun=self.settings.rerun(backend, case_id) if verdict.fault else None,
            seconds=round(time.perf_counter() - started, 4),
        )
        guarded = self.settings.uses_guard_pages
        entries = [d for d in self._defects if d.selects(op.name, case, backend, device, guarded)]
        for defect in entries:
            if verdict.fault in defect.faults and verdict.fault != Fault.BROKEN_OP:
                cause = " ".join(filter(None, (defect.reason, defect.link)))
                reason = f"{cause}\n{check.reason}"
                return replace(check, status=Status.KNOWN, defect=defect.id, reason=reason)
        return replace(check, defect=entries[0].id) if entries and status == Status.PASS else check

    def _verdict(self, trial: Trial, backend: str) -> tuple[Verdict, Precision]:
        precision = Precision()
        try:
            self._admit(trial, backend)
            outcome = self._outcome(trial, backend)
            precision = outcome.precision
            return trial.verdict(outcome), precision
        except (Unsupported, UsageError):
            raise
        except KernelFault as found:
            if found.fault.spoils_process:
                self.pool.runner(backend).restart()
            remark = self._patience[backend].hung() if found.fault == Fault.TIMEOUT else ""
            return Verdict(fault=found.fault, reason=found.reason + remark), precision
        except Unavailable as error:
            return Verdict(fault=Fault.CRASH, reason=f"it cannot start again: {error}"), precision
        except MemoryError as error:
            raise Unsupported(f"out of memory in the reference: {error}") from None
        except Exception as error:
            if isinstance(error, BeyondPrecision) and precision != Precision():
                raise Unsupported(f"under the declared precision, {error}") from None
            reason = f"the op's inputs or reference raised {type(error).__name__}: {error}"
            return Verdict(fault=Fault.BROKEN_OP, reason=reason), precision

    def _admit(self, trial: Trial, backend: str) -> None:
        """Raises `Unsupported` for a case that is too large, or that no kernel takes."""
        case = trial.case
        if trial.sampled and trial.op.sample is not None:
            self._require_room(_SAMPLED_COPIES * case.work().bytes)
        else:
            self._require_room(_REFERENCE_BYTES * case.elements())
        key = (backend, trial.op.name, trial.needs)
        if key not in self._objections:
            try:
                self.pool.runner(backend).submit(execution.accept, *key)()
                self._objections[key] = None
            except Unsupported as objection:
                self._objections[key] = str(objection)
        if (reason := self._objections[key]) is not None:
            raise Unsupported(reason)
        # On a device, a repeated array is whole and a far one is spread out. A kernel that
        # returns its result may hold as much again, in f32.
        on_host = registry.backend(backend).device == "cpu"
        if trial.is_repeated and on_host:
            self._require_room(3 * trial.call.footprint(sparse=True))
        elif self.settings.max_memory_gib is not None:
            self._require_room(trial.call.footprint(sparse=on_host))

    def _require_room(self, size: int) -> None:
        if size > self._cap_gib * _GIB:
            raise Unsupported(
                f"needs about {size / _GIB:.3g} GiB, over the memory cap of "
                f"{self._cap_gib:.3g} GiB (--max-memory)"
            )

    def _outcome(self, trial: Trial, backend: str) -> execution.Outcome:
        job = execution.Job(
            backend,
            trial.op.name,
            trial.call,
            guard_pages=self.settings.uses_guard_pages,
            twice=not (trial.sampled or trial.is_repeated),
            picks=None if trial.sample is None else trial.sample.picks,
        )
        runner = self.pool.runner(backend)
        runner.output()  # what earlier cases printed has no place in this one's crash report
        patience = self._patience[backend]
        wait = runner.submit(execution.execute, job, timeout=patience.limit)
        started = time.perf_counter()
        _ = trial.expected  # computed while the kernel runs
        outcome = wait()
        patience.ended(time.perf_counter() - started)
        self.pool.sanitize(backend, job)
        return outcome
