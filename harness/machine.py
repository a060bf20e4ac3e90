"""How much memory this process may really use."""

from contextlib import suppress
from pathlib import Path

import psutil

# A container's limit, under cgroups 2 and 1. The first holds "max" where there is none.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes() -> int:
    limits = [int(psutil.virtual_memory().total)]
    for file in _LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)
