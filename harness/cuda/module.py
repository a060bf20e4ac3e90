"""A `.cu` file whose kernels are compiled when they are first launched."""

import math
import threading
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from kernelgauge.cuda.arguments import Arguments
from kernelgauge.cuda.runtime import Extent, Kernel, Runtime, current
from kernelgauge.cuda.source import Source
from kernelgauge.references.formats import DTYPES, dtype_name

_MAX_GRID = (2**31 - 1, 65535, 65535)
_MAX_BLOCK = (1024, 1024, 64)
_MAX_THREADS = 1024
_EARLY_FROM = 90


def instance(template: str, *arguments: Any) -> str:
    """The name of a template's instance: `("f", x.dtype, 4, True)` gives `f<kg::f16, 4, true>`.

    A string that is not a dtype's name is taken as C++.
    """
    return f"{template}<{', '.join(map(_spell, arguments))}>"


def _spell(argument: Any) -> str:
    if isinstance(argument, bool | np.bool_):
        return "true" if argument else "false"
    text = dtype_name(argument) if isinstance(argument, np.dtype) else str(argument)
    return f"kg::{text}" if text in DTYPES and text != "bool" else text


class Module:
    """`options` go to NVRTC. Headers are sought beside the file, then in `include_folders`."""

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        options: Sequence[str] = (),
        include_folders: Sequence[str | PathLike[str]] = (),
    ) -> None:
        folders = tuple(Path(folder).resolve() for folder in include_folders)
        self.source = Source(Path(path).resolve(), tuple(options), folders)
        self._loaded: dict[tuple[Runtime, str], tuple[Kernel, Arguments]] = {}
        self._lock = threading.Lock()  # launches of one kernel share its argument memory

    def launch(
        self,
        name: str,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        *arguments: Any,
        shared: int = 0,
        early: bool = False,
    ) -> None:
        """Queue a kernel on the current stream. A grid with no blocks does nothing.

        Each argument is converted to the type that the kernel declares. `shared` is the size of
        dynamic shared memory in bytes. With `early`, a GPU from sm_90 may start the kernel while
        the previous one runs, so it must call `wait_for_previous_kernel`.
        """
        blocks, threads = _extent("grid", grid, _MAX_GRID), _extent("block", block, _MAX_BLOCK)
        if 0 in blocks:
            return
        if not 0 < math.prod(threads) <= _MAX_THREADS:
            raise ValueError(f"a block has 1 to {_MAX_THREADS} threads, not {threads}")
        runtime = current()
        if not 0 <= shared <= (limit := runtime.properties.shared_bytes):
            raise ValueError(f"{name} asks for {shared} bytes of shared memory, of {limit}")
        with self._lock:
            if (runtime, name) not in self._loaded:
                kernel = runtime.load(self.source, name)
                self._loaded[runtime, name] = kernel, Arguments(name, kernel.signature)
            kernel, memory = self._loaded[runtime, name]
            is_early = early and runtime.properties.capability >= _EARLY_FROM
            launch = kernel.launch_early if is_early else kernel.launch
            launch(blocks, threads, shared, memory.fill(arguments))


def _extent(what: str, sizes: int | Sequence[int], limits: Extent) -> Extent:
    x, y, z, *rest = (*sizes, 1, 1) if isinstance(sizes, Sequence) else (sizes, 1, 1)
    if len(rest) > 2 or min(x, y, z) < 0 or x > limits[0] or y > limits[1] or z > limits[2]:
        raise ValueError(f"the {what} is {sizes}, and CUDA allows at most {limits}")
    return int(x), int(y), int(z)
