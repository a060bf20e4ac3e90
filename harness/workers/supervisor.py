"""The process that stands between the harness and its workers: `python -m ... FD LIBRARY`.

It imports the array library once and forks a worker on each request, so replacing a crashed one
takes no new import. It runs no kernel, so it can always notice that the harness is gone, however
that ended, and kill the worker with everything that the worker started.
"""

import importlib
import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import NoReturn

import psutil

from kernelgauge.workers import serve

KILL, REAP = b"k", b"r"
# A worker that has closed its socket may need this long to finish dying of its own cause.
_LAST_MOMENTS = 2.0


def _become_worker(channel: int, wrapper: list[str]) -> NoReturn:
    try:
        os.setpgid(0, 0)
        serve.die_with_parent()
        if wrapper:
            os.set_inheritable(channel, True)
            python = [sys.executable, "-u", "-P", "-m", serve.__name__, str(channel)]
            os.execvp(wrapper[0], [*wrapper, *python])
        serve.serve(channel)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def _end(worker: int, patience: float) -> int:
    deadline = time.monotonic() + patience
    ended, status = os.waitpid(worker, os.WNOHANG)
    while not ended and time.monotonic() < deadline:
        time.sleep(0.002)
        ended, status = os.waitpid(worker, os.WNOHANG)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
    if not ended:
        os.kill(worker, signal.SIGKILL)  # it may not have made its own group yet
        _, status = os.waitpid(worker, 0)
    _end_orphans()
    return os.waitstatus_to_exitcode(status)


def _end_orphans() -> None:
    """What a worker started is now this process's, even if it left the worker's group."""
    with suppress(ChildProcessError):  # there are no more
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for orphan in psutil.Process().children():
                    with suppress(psutil.NoSuchProcess):
                        orphan.kill()
                time.sleep(0.002)


def main() -> None:
    serve.adopt_orphans()
    control = socket.socket(fileno=int(sys.argv[1]))
    # The worker meets the same error again, and reports it with how to enable the backend.
    with suppress(Exception):
        importlib.import_module(sys.argv[2])
    with suppress(ConnectionError):
        while True:
            wrapper, channels, _, _ = socket.recv_fds(control, 1 << 16, 1)
            if not channels:
                break
            if (worker := os.fork()) == 0:
                control.close()
                _become_worker(channels[0], json.loads(wrapper))
            os.close(channels[0])
            request = KILL
            try:
                request = control.recv(1)
            finally:
                code = _end(worker, _LAST_MOMENTS if request == REAP else 0.0)
            control.sendall(code.to_bytes(4, signed=True))
    os._exit(0)  # there is nothing to save, and some libraries take a second to unload


if __name__ == "__main__":
    main()
