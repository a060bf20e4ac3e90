"""A worker's loop: receive a function and its arguments, call it, send back what came of it."""

import ctypes
import faulthandler
import os
import pickle
import resource
import signal
import socket
import sys
import traceback

import kernelgauge.execution  # noqa: F401 (imported before the fork, so that no worker has to)
from kernelgauge.errors import Unavailable, Unsupported, UsageError
from kernelgauge.faults import Fault, KernelFault

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def _portable(error: Exception) -> Exception:
    """An exception that the harness can unpickle without the kernel's modules."""
    if isinstance(error, KernelFault):
        return KernelFault(error.fault, error.reason)
    for kind in (Unsupported, Unavailable, UsageError):
        if isinstance(error, kind):
            return kind(str(error))
    traceback.print_exception(error)
    return KernelFault(Fault.EXCEPTION, f"{type(error).__name__}: {error}")


def serve(channel: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine here
    faulthandler.enable(all_threads=False)
    os.set_inheritable(channel, False)
    connection = socket.socket(fileno=channel)
    # A kernel's own subprocess would otherwise keep the socket open, and hide this one's death.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, channel, inheritable=False))
    stream = connection.makefile("rwb")
    while stream.peek(1):
        function, arguments = pickle.load(stream)
        try:
            reply = function(*arguments)
        except Exception as error:
            reply = _portable(error)
        pickle.dump(reply, stream, protocol=5)
        stream.flush()
        del function, arguments, reply


if __name__ == "__main__":
    serve(int(sys.argv[1]))
