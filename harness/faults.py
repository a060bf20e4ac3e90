"""The kinds of failure, in the words that results and known-defect entries use."""

from enum import StrEnum

from kernelgauge.reports.results import Status


class Fault(StrEnum):
    WRONG_VALUES = "wrong values"
    WRONG_NON_FINITE = "wrong NaN or inf"
    WROTE_OUTSIDE = "wrote outside"
    LEFT_UNWRITTEN = "left unwritten"
    CHANGED_INPUT = "changed an input"
    NOT_REPEATABLE = "not repeatable"
    BAD_RESULT = "bad result"
    EXCEPTION = "exception"
    COMPILE_ERROR = "compile error"
    OUT_OF_MEMORY = "out of memory"
    SANITIZER = "sanitizer"
    BROKEN_OP = "broken op"
    CRASH = "crash"
    TIMEOUT = "timeout"

    @property
    def status(self) -> Status:
        return {Fault.CRASH: Status.CRASH, Fault.TIMEOUT: Status.TIMEOUT}.get(self, Status.FAIL)

    @property
    def spoils_process(self) -> bool:
        """Whether later cases could suffer for it, so that they get a fresh process."""
        return self in (Fault.CRASH, Fault.TIMEOUT, Fault.OUT_OF_MEMORY, Fault.WROTE_OUTSIDE)


class KernelFault(Exception):
    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(fault, reason)
        self.fault = fault
        self.reason = reason
