"""Recorded third-party defects: reading the files, and matching their entries to cases."""

import ast
import tomllib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from types import CodeType
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from kernelgauge import registry
from kernelgauge.case import Case
from kernelgauge.errors import UsageError
from kernelgauge.faults import Fault
from kernelgauge.reports.results import Device

LARGEST_FILE = 1 << 20
_LONGEST_SELECTOR = 2000
# A selector can compare and do arithmetic. It can neither call anything nor build anything large.
_ALLOWED = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.Tuple, ast.List),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.Compare, ast.cmpop),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod),
)
_REQUIRED = {"id": str, "backends": list, "ops": list, "when": str, "reason": str}
_OPTIONAL = {
    "faults": list,
    "library": str,
    "versions": str,
    "device": str,
    "guard_pages": bool,
    "link": str,
}
_KIND_NAMES = {str: "a string", list: "a list of strings", bool: "true or false"}


@dataclass(frozen=True)
class Defect:
    id: str
    backends: tuple[str, ...]
    ops: tuple[str, ...]
    when: CodeType
    reason: str
    faults: tuple[Fault, ...]
    library: str | None
    versions: SpecifierSet
    device: str
    link: str | None
    guard_pages: bool = False

    @property
    def axes(self) -> list[str]:
        """What its selector reads of a case."""
        return [name for name in self.when.co_names if name not in ("backend", "op")]

    def selects(
        self, op: str, case: Case, backend: str, device: Device, guard_pages: bool = False
    ) -> bool:
        """guard_pages: whether the case runs with them."""
        if self.guard_pages and not guard_pages:
            return False
        if op not in self.ops or backend not in self.backends or self.device not in device.device:
            return False
        if self.library is not None and not self._has_version(device.versions.get(self.library)):
            return False
        try:
            axes = {name: getattr(case, name) for name in self.axes}
            return bool(eval(self.when, {"__builtins__": {}, "backend": backend, "op": op}, axes))
        except (AttributeError, TypeError, ArithmeticError) as error:
            raise UsageError(f"the known defect {self.id} cannot select: {error}") from error

    def _has_version(self, version: str | None) -> bool:
        try:
            return version is not None and Version(version).base_version in self.versions
        except InvalidVersion:
            return False


def read_defects(paths: Iterable[str] = ()) -> list[Defect]:
    """The entries of the bundled files, then those of the user's."""
    folders = [
        files(f"{registry.BACKENDS}.{name}") for name in registry.modules_of(registry.BACKENDS)
    ]
    bundled = [Path(str(folder / "known_defects.toml")) for folder in folders]
    defects = [defect for path in bundled if path.exists() for defect in _read(path)]
    for path in paths:
        for defect in _read(Path(path)):
            _check_axes(defect, path)
            defects.append(defect)
    ids = [defect.id for defect in defects]
    if twice := sorted({each for each in ids if ids.count(each) > 1}):
        raise UsageError(f"two known defects have the id {twice[0]!r}")
    return defects


def _check_axes(defect: Defect, path: str) -> None:
    for op in defect.ops:
        try:
            case = registry.op(op).case
            for name in defect.axes:
                if name.startswith("_") or callable(getattr(case, name, case)):
                    raise UsageError(f"{op} has no axis {name!r}")
        except UsageError as error:
            raise UsageError(f"{path}: the defect {defect.id}: {error}") from None


def _read(path: Path) -> list[Defect]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
        if len(data) > LARGEST_FILE:
            raise UsageError(f"{path} is over the 1 MiB that a known-defects file may have")
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        document = tomllib.loads(data.decode(encoding))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"cannot read the known defects in {path}: {error}") from error
    entries = document.pop("defect", [])
    if document or not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
        raise UsageError(f"{path} may hold only [[defect]] tables")
    defects = []
    for number, entry in enumerate(entries, 1):
        try:
            defects.append(_defect(entry))
        except (ValueError, SyntaxError, InvalidSpecifier, RecursionError) as error:
            raise UsageError(f"{path}: defect {entry.get('id', number)}: {error}") from error
    return defects


def _defect(entry: Mapping[str, Any]) -> Defect:
    kinds = _REQUIRED | _OPTIONAL
    for key, value in entry.items():
        if key not in kinds:
            raise ValueError(f"no key is named {key!r}; the keys are {', '.join(kinds)}")
        members = value if isinstance(value, list) else []
        if not isinstance(value, kinds[key]) or not all(isinstance(m, str) for m in members):
            raise ValueError(f"{key} is {_KIND_NAMES[kinds[key]]}")
    if missing := [key for key in _REQUIRED if not entry.get(key)]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    if "versions" in entry and "library" not in entry:
        raise ValueError("versions needs the library that they are of")
    if strange := set(entry.get("faults", ())) - set(Fault):
        raise ValueError(f"no fault is named {min(strange)!r}; the faults are {', '.join(Fault)}")
    return Defect(
        id=entry["id"],
        backends=tuple(entry["backends"]),
        ops=tuple(entry["ops"]),
        when=_selector(entry["when"]),
        reason=" ".join(entry["reason"].split()),
        faults=tuple(Fault(fault) for fault in entry.get("faults", Fault)),
        library=entry.get("library"),
        versions=SpecifierSet(entry.get("versions", "")),
        device=entry.get("device", ""),
        link=entry.get("link"),
        guard_pages=entry.get("guard_pages", False),
    )


def _selector(text: str) -> CodeType:
    if len(text) > _LONGEST_SELECTOR:
        raise ValueError(f"when is longer than {_LONGEST_SELECTOR} characters")
    with warnings.catch_warnings(action="error"):  # a doubtful selector is refused, not warned of
        tree = ast.parse(f"({text}\n)", "when", mode="eval")
    for node in ast.walk(tree):
        if not isinstance(node, _ALLOWED):
            raise ValueError(f"when may compare axes and do arithmetic, not {type(node).__name__}")
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp):  # only a number takes a sign, so `"x" * 9999` is refused
            node.left, node.right = (ast.UnaryOp(ast.UAdd(), n) for n in (node.left, node.right))
    return compile(ast.fix_missing_locations(tree), "when", "eval")
