"""A CUDA source file with its headers, and the disk cache of what is built from it."""

import hashlib
import os
import re
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelgauge.errors import CompileError

HEADERS = Path(__file__).parent / "include"
_SIGNATURE = "kernelgauge/signature.cuh"
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    options: tuple[str, ...] = ()
    include_folders: tuple[Path, ...] = ()

    @property
    def search_path(self) -> tuple[Path, ...]:
        return (self.path.parent, *self.include_folders, HEADERS)

    @cached_property
    def text(self) -> str:
        """The file, and after it, so that line numbers hold, what describes kernels' parameters."""
        return f"{_read(self.path)}\n#include <{_SIGNATURE}>\n"

    @cached_property
    def digest(self) -> str:
        """Changes with the options, the file, and every header on the search path that it uses."""
        texts = {self.path: self.text}
        waiting = [self.path]
        while waiting:
            path = waiting.pop()
            for name in _INCLUDE.findall(texts[path]):
                for folder in (path.parent, *self.search_path):
                    header = (folder / name).resolve()
                    if header not in texts and header.is_file():
                        texts[header] = _read(header)
                        waiting.append(header)
        return fingerprint(self.options, texts)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise CompileError(f"cannot read {path}: {error.strerror}") from None


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def cache_folder() -> Path:
    """`$KERNELGAUGE_CUDA_CACHE`, or `kernelgauge/cuda` in the user's cache."""
    if chosen := os.environ.get("KERNELGAUGE_CUDA_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kernelgauge", "cuda")


def publish(path: Path, content: bytes) -> None:
    """Write a file so that another process sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
