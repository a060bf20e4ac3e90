"""The harness's end of a worker process."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar

from kernelgauge.faults import Fault, KernelFault

ResultT = TypeVar("ResultT")

# Importing a library and opening a device are not the kernel's time.
START_TIMEOUT = 300.0
_SUPERVISOR = "kernelgauge.workers.supervisor"
_LONGEST_OUTPUT = 64 << 10
_LONGEST_LOG = 16 << 20


class Runner(Protocol):
    def submit(
        self, function: Callable[..., ResultT], *arguments: Any, timeout: float = START_TIMEOUT
    ) -> Callable[[], ResultT]:
        """Start `function(*arguments)`, and return a function that waits for its result."""

    def output(self) -> str:
        """What was printed since this was last asked."""

    def restart(self) -> None: ...

    def close(self) -> None: ...


class InProcess:
    """Runs kernels right here, for a debugger. Nothing survives a crash or ends a hang."""

    def submit(
        self, function: Callable[..., ResultT], *arguments: Any, timeout: float = START_TIMEOUT
    ) -> Callable[[], ResultT]:
        return lambda: function(*arguments)

    def output(self) -> str:
        return ""

    def restart(self) -> None: ...

    def close(self) -> None: ...


class Worker:
    """Calls importable functions in another process, which is replaced when it dies or hangs.

    library: imported once, ahead of every worker.
    prepare: calls to make in each new worker before any other.
    wrapper: a command, such as a sanitizer, to run each worker under.
    """

    def __init__(
        self,
        library: str,
        *,
        prepare: Sequence[tuple[Any, ...]] = (),
        environment: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
    ) -> None:
        self.prepare = list(prepare)
        self._library = library
        self._wrapper = list(wrapper)
        path = os.pathsep.join(entry for entry in sys.path if entry)
        self._environment = {**os.environ, "PYTHONPATH": path, **(environment or {})}
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed in `close`)
        self._log_read = 0
        self._channel: socket.socket | None = None
        self._busy = False
        self._start_supervisor()

    def _start_supervisor(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._supervisor = subprocess.Popen(
                # -P keeps a user's own numpy.py or torch/ in the current folder out of the way.
                [
                    sys.executable,
                    "-u",
                    "-P",
                    "-m",
                    _SUPERVISOR,
                    str(theirs.fileno()),
                    self._library,
                ],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=self._environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C goes to the harness, which then ends this
            )

    def _start_worker(self) -> None:
        if self._supervisor.poll() is not None:
            self._control.close()
            self._start_supervisor()
        self._channel, theirs = socket.socketpair()
        with theirs, self._watched(START_TIMEOUT):
            self._stream = self._channel.makefile("rwb")
            socket.send_fds(self._control, [json.dumps(self._wrapper).encode()], [theirs.fileno()])
        try:
            for function, *arguments in self.prepare:
                self.call(function, *arguments)
        except Exception:
            self.restart()
            raise

    def call(
        self, function: Callable[..., ResultT], *arguments: Any, timeout: float = START_TIMEOUT
    ) -> ResultT:
        return self.submit(function, *arguments, timeout=timeout)()

    def submit(
        self, function: Callable[..., ResultT], *arguments: Any, timeout: float = START_TIMEOUT
    ) -> Callable[[], ResultT]:
        if self._busy:  # its last reply was never collected, and must not answer this call
            self.restart()
        if self._channel is None:
            self._start_worker()
        self._busy = True
        with self._watched(START_TIMEOUT):
            pickle.dump((function, arguments), self._stream, protocol=5)
            self._stream.flush()

        def wait() -> ResultT:
            with self._watched(timeout):
                reply: ResultT = pickle.load(self._stream)
            self._busy = False
            if isinstance(reply, Exception):
                raise reply
            return reply

        return wait

    @contextmanager
    def _watched(self, timeout: float) -> Iterator[None]:
        assert self._channel is not None
        self._channel.settimeout(timeout)
        try:
            yield
        except TimeoutError:
            self.restart()
            raise KernelFault(Fault.TIMEOUT, f"no result within {timeout:g} s") from None
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            cause = _cause(self._end_worker(b"r"))
            raise KernelFault(
                Fault.CRASH, "\n".join([cause, *_last_words(self.output())])
            ) from None

    def _end_worker(self, request: bytes) -> int | None:
        channel, self._channel, self._busy = self._channel, None, False
        if channel is None:
            return None
        reply = b""
        with suppress(OSError):
            self._control.sendall(request)
            reply = self._control.recv(4)
        with suppress(OSError), channel:
            self._stream.close()
        if not reply:
            self._supervisor.wait()
        return int.from_bytes(reply, signed=True) if reply else None

    def output(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        start, self._log_read = max(self._log_read, size - _LONGEST_OUTPUT), size
        printed = os.pread(self._log.fileno(), size - start, start)
        if size > _LONGEST_LOG:  # a kernel that prints a lot must not fill the disk
            self._log_read = self._log.truncate(0)
        return printed.decode(errors="replace")

    def restart(self) -> None:
        """End the worker. The next call gets a new one."""
        self._end_worker(b"k")

    def close(self) -> None:
        self.restart()
        self._control.close()
        self._supervisor.kill()
        self._supervisor.wait()
        self._log.close()


def _last_words(printed: str) -> list[str]:
    """The end of what a dying worker printed, and the innermost frames of its stack."""
    before, _, after = printed.partition("Fatal Python error")
    frames = [line for line in after.splitlines() if line.lstrip().startswith("File ")]
    return [*(line[:200] for line in before.strip().splitlines()[-6:]), *frames[:3]]


def _cause(code: int | None) -> str:
    if code is None:
        return "the process was killed"
    if code >= 0:
        return f"the process exited with status {code}"
    hint = ", as when the machine is out of memory" if -code == signal.SIGKILL else ""
    return f"the process died of {signal.Signals(-code).name} ({signal.strsignal(-code)}){hint}"
