"""With partial rotation, ROPE asks for a factor for each rotated pair and reads one for every pair.

The factors end at an unreadable page, and each call runs in a process of its own.
"""

import ctypes
import mmap
import multiprocessing
import resource
import signal

import numpy as np
from _ggml import Context, memory


def rotate(count: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    g, page = Context(), mmap.PAGESIZE
    store = g.tensor(np.ones(page))  # four pages of f32
    start = memory(store).ctypes.data
    end = page + -start % page
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start + end), page, 0) == 0
    factors = g.view_1d(store, count, end - 4 * count)
    x, position = g.tensor(np.ones(80)), g.tensor([3], "int32")
    g.compute(g.rope_ext(x, position, factors, 48, 0, 4096, 1e4, 1.0, 0.0, 1.0, 32.0, 1.0))


def status(count: int) -> int | None:
    process = multiprocessing.get_context("fork").Process(target=rotate, args=(count,))
    process.start()
    process.join()
    return process.exitcode


control, seen = status(40), status(24)
print(f"48 of 80 elements rotated, 40 factors (control): exit status {control}; right: 0")
print(f"48 of 80 elements rotated, 24 factors: exit status {seen}; right: 0")
assert control == 0, "the control is wrong"
present = seen in (-signal.SIGSEGV, -signal.SIGBUS)
assert present or seen == 0, "the call failed, but not at the page"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
