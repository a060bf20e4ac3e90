"""Finding ops and backends: the bundled ones, installed ones, and those of plug-in files."""

import hashlib
import importlib
import importlib.util
import inspect
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelgauge.errors import UsageError

if TYPE_CHECKING:
    from kernelgauge.backend import Backend
    from kernelgauge.op import Op

ENTRY_POINT_GROUP = "kernelgauge"
SUITES = "kernelgauge.suites"
BACKENDS = "kernelgauge.backends"
_PLUGIN_PREFIX = "kernelgauge_plugin_"

_ops: dict[str, "Op[Any]"] = {}
_backends: dict[str, "Backend"] = {}


@dataclass(frozen=True)
class Source:
    """The module that made an op or a backend, so that a worker process can make it again."""

    module: str
    path: str | None

    @property
    def is_bundled(self) -> bool:
        return self.module.startswith((f"{SUITES}.", f"{BACKENDS}."))

    def load(self) -> None:
        """Import it as it was imported before if that is possible, and else by its path."""
        try:
            spec = importlib.util.find_spec(self.module)
        except (ImportError, ValueError):
            spec = None
        if spec is not None and spec.origin == self.path:
            importlib.import_module(self.module)
        elif self.path is not None:
            load_plugin(self.path)


def calling_source() -> Source:
    """The innermost module whose top-level code is running."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    names = {} if frame is None else frame.f_globals
    return Source(names.get("__name__", "__main__"), names.get("__file__"))


def add_op(op: "Op[Any]") -> None:
    if not op.source.is_bundled and op.name in modules_of(SUITES):
        raise UsageError(f"the op name {op.name!r} is taken by a bundled op")
    _refuse_twin("op", op.name, op.source, _ops.get(op.name))
    _ops[op.name] = op


def add_backend(backend: "Backend") -> None:
    if not backend.source.is_bundled:
        _load_bundled_backends()
    _refuse_twin("backend", backend.name, backend.source, _backends.get(backend.name))
    _backends[backend.name] = backend


def _refuse_twin(kind: str, name: str, source: Source, twin: "Op[Any] | Backend | None") -> None:
    if twin is not None and twin.source == source and source.module.startswith(_PLUGIN_PREFIX):
        raise UsageError(f"the {kind} name {name!r} is used twice")
    # One file may be run twice, as a test module and as a plug-in.
    if twin is not None and twin.source.path != source.path:
        owner = f"a bundled {kind}" if twin.source.is_bundled else twin.source.path
        raise UsageError(f"the {kind} name {name!r} is taken by {owner}")


@cache
def modules_of(package: str) -> tuple[str, ...]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return tuple(sorted(module.name for module in found if not module.name.startswith("_")))


def op_names() -> list[str]:
    _load_installed()
    return sorted({*modules_of(SUITES), *_ops})


def op(name: str) -> "Op[Any]":
    if name not in _ops and name in modules_of(SUITES):
        importlib.import_module(f"{SUITES}.{name}")
    if name not in _ops:
        _load_installed()
    if name not in _ops:
        raise unknown("op", name, op_names())
    return _ops[name]


def backends() -> dict[str, "Backend"]:
    """Bundled ones first, and those for a CPU before those for a GPU."""
    _load_bundled_backends()
    _load_installed()
    ordered = sorted(_backends.values(), key=lambda b: (not b.source.is_bundled, b.device != "cpu"))
    return {each.name: each for each in ordered}


def backend(name: str) -> "Backend":
    if name not in _backends and name not in (known := backends()):
        raise unknown("backend", name, known)
    return _backends[name]


def unknown(kind: str, name: str, known: Iterable[str]) -> UsageError:
    near = get_close_matches(name, list(known), 1)
    hint = f" Did you mean {near[0]}?" if near else ""
    return UsageError(f"no {kind} is named {name!r}.{hint} The {kind}s are: {', '.join(known)}")


@cache
def _load_bundled_backends() -> None:
    for name in modules_of(BACKENDS):
        importlib.import_module(f"{BACKENDS}.{name}")


@cache
def _load_installed() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise UsageError(f"the installed plug-in {entry.value} is broken: {error}") from error


def load_plugin(file: str) -> None:
    """Run a plug-in file, once. Its folder becomes importable, as a script's does."""
    path = Path(file).resolve()
    name = f"{_PLUGIN_PREFIX}{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    if name in sys.modules:
        return
    if not path.is_file():
        raise UsageError(f"the plug-in {file} is not a file")
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    before = _unbundled()
    try:
        with _exit_raises():
            # Not through the bytecode cache, which misses an edit made within the same second.
            exec(loader.source_to_code(path.read_bytes(), str(path)), module.__dict__)
        imported = {id(value) for value in vars(module).values()}
        if not any(key not in before or key in imported for key in _unbundled()):
            raise UsageError("it makes no kg.Backend and no kg.Op")
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        _forget(name)
        raise UsageError(_plugin_failure(file, path, error)) from error


def _unbundled() -> dict[int, object]:
    """The ops and backends that are not ours, by identity."""
    everything: list[Op[Any] | Backend] = [*_ops.values(), *_backends.values()]
    return {id(each): each for each in everything if not each.source.is_bundled}


def _forget(module: str) -> None:
    del sys.modules[module]
    for table in (_ops, _backends):
        for name in [name for name, each in table.items() if each.source.module == module]:
            del table[name]


@contextmanager
def _exit_raises() -> Iterator[None]:
    """A plug-in's `os._exit(0)` would end the command as if all were well."""
    real, owner = os._exit, os.getpid()
    loading = True

    def leave(status: int) -> None:
        (sys.exit if loading and os.getpid() == owner else real)(status)

    vars(os)["_exit"] = leave
    try:
        yield
    finally:
        loading, vars(os)["_exit"] = False, real


def _plugin_failure(file: str, path: Path, error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == str(path):
        lines, message = [error.lineno], error.msg
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    if isinstance(error, SystemExit):
        kind, message = "", f"it called exit({error.code!r})"
    return f"the plug-in {file}{f', line {lines[-1]}' if lines else ''}: {kind}{message}"
