"""Planted faults and correct kernels written in other ways, to score the suite on.

Each other module here holds one family's specimens, and each specimen is a backend of its own:

    python -m kernelgauge run --plugin tests/mutants/softmax.py --backend softmax.tail_dropped -x
    nox -s mutants -- --op softmax        (or: python -m tests.scoring --op softmax)
"""

import importlib
import pkgutil
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import kernelgauge as kg
from kernelgauge import registry

FLOATS = ("f32", "f16", "bf16")
_LOCAL_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


class Kind(StrEnum):
    TAIL = "tail of a tile"
    INDEX_OVERFLOW = "32-bit index overflow"
    NARROW = "accumulator or intermediate too narrow"
    STRIDES = "strides assumed"
    MAPPING = "batch or head mapping"
    EMPTY_ROWS = "-inf and empty rows"
    STALE_MEMORY = "stale memory"
    MISALIGNED = "misaligned address"
    GRID_LIMIT = "grid limit"
    GEOMETRY = "causal and window geometry"
    SIZE_PATH = "a path chosen by size"
    UNSTABLE = "unstable formula, special values"
    QUANTIZATION = "quantization"
    RACE = "race"
    OPTION = "option dropped, dtype misread"
    EMPTY = "empty tensor or expert"
    STALE_PLAN = "wrong stream, stale plan"
    COMPILER = "compiler fault"
    OUTSIDE = "touches memory that it does not own"


@dataclass(frozen=True)
class Specimen:
    """kind: None for a correct kernel. tier: the smallest one whose sizes the fault fits.
    isolated: it needs a process of its own, because it can crash or it edits source.
    original: the backend whose source it edits.
    """

    backend: kg.Backend
    op: str
    kind: Kind | None
    tier: str = "quick"
    isolated: bool = False
    original: str | None = None

    @property
    def name(self):
        return self.backend.name


SPECIMENS = {}


def _keep(specimen):
    SPECIMENS[specimen.name] = specimen


def fault(op, kind, *, tier="quick", isolated=False, arrays="numpy", dtypes=FLOATS, **declared):
    """A decorator for a wrong kernel. Its docstring or name says what is wrong."""

    def plant(function):
        backend = kg.Backend(f"{op}.{function.__name__}", arrays=arrays)
        backend.kernel(op, dtypes=dtypes, **declared)(function)
        _keep(Specimen(backend, op, kind, tier, isolated))
        return function

    return plant


def correct(op, **how):
    """A decorator for a right kernel, which must never fail."""
    return fault(op, None, **how)


class _Edited(kg.Backend):
    """One op of a real backend, with one piece of its source text replaced."""

    def __init__(self, name, op, original, file, old, new):
        super().__init__(name, arrays=original.arrays, device=original.device, start=self._start)
        self._op, self._original, self.edit = op, original, (file.resolve(), old, new)

    @property
    def ops(self):
        return [self._op]

    def kernels(self, op):
        return self._original.kernels(op)

    def _start(self, device):
        file, old, new = self.edit
        read_text = Path.read_text

        def edited(path, *arguments, **keywords):
            text = read_text(path, *arguments, **keywords)
            return text.replace(old, new) if path.resolve() == file else text

        def flattened(path, *arguments, **keywords):
            text = edited(path, *arguments, **keywords)
            return _with_headers(text, path.parent, edited, set()) if path.suffix == ".cu" else text

        if old not in file.read_text():
            raise kg.UsageError(f"{self.name}: {file.name} no longer holds {old!r}")
        Path.read_text = flattened  # this worker process runs nothing else
        return self._original.start(device) if self._original.start else device


def _with_headers(text, folder, read, pasted):
    """CUDA source with its own headers pasted in, since a compiler would read them unedited."""

    def paste(include):
        if (header := folder / include[1]) in pasted or not header.is_file():
            return "" if header in pasted else include[0]
        pasted.add(header)
        return _with_headers(read(header), folder, read, pasted)

    return _LOCAL_INCLUDE.sub(paste, text)


def edit(op, kind, name, file, old, new, *, tier="quick"):
    """A fault made by replacing `old` with `new` in a source file, given from the project's root.

    CUDA source runs on the emulator, so that no GPU is needed.
    """
    if file.endswith(".wgsl"):
        original = registry.backend("wgpu")
    else:
        from tests.cuda_emulator.plugin import backend as original
    backend = _Edited(f"{op}.{name}", op, original, Path(__file__).parents[2] / file, old, new)
    _keep(Specimen(backend, op, kind, tier, isolated=True, original=original.name))


def specimens():
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return list(SPECIMENS.values())
