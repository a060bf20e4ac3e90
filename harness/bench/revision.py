"""A git revision's files in a folder of their own, and making a process import from there."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from kernelgauge.errors import UsageError

# The parts of kernelgauge that kernels are made of. The rest judges and times them, and has to
# be the same on both sides.
_KERNEL_PACKAGES = ("backends", "cuda", "wgsl")
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Revision:
    """`folder` holds the files of the repository at `root`, as they were at `commit`."""

    commit: str
    root: Path
    folder: Path

    def counterpart(self, path: str | Path) -> Path | None:
        """Where a path of the working tree is in this revision. None if it is not the tree's."""
        resolved = Path(path).resolve()
        environment = Path(sys.prefix).resolve()
        installed = resolved.is_relative_to(environment) and environment.is_relative_to(self.root)
        if installed or not resolved.is_relative_to(self.root):
            return None
        return self.folder / resolved.relative_to(self.root)

    def enter(self) -> None:
        """From here on, this process finds the revision's files in place of the working tree's."""
        sys.path[:0] = [str(moved) for entry in sys.path if (moved := self.counterpart(entry))]
        sys.meta_path.insert(0, self)
        if (here := self.counterpart(Path.cwd())) and here.is_dir():
            os.chdir(here)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """An import hook, since an editable install reaches the working tree without `sys.path`."""
        package, *inner = name.split(".")
        if package == "kernelgauge" and not (inner and inner[0] in _KERNEL_PACKAGES):
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        if (moved := self.counterpart(spec.origin)) and moved.is_file():
            return spec_from_file_location(name, moved)
        if moved and spec.origin.endswith(tuple(EXTENSION_SUFFIXES)):
            raise ImportError(f"{name} is compiled, and the base has no build of it; use --build")
        return spec


def export(ref: str, near: Sequence[Path], folder: Path, build: str | None = None) -> Revision:
    """Write out `ref` of the first repository that holds a folder of `near`, and build it.

    The repository is only read: its working tree, index and list of worktrees stay as they are.
    """
    roots = (_git(start, "rev-parse", "--show-toplevel", check=False) for start in near)
    if not (top := next(filter(None, roots), None)):
        raise UsageError(f"--base needs a git repository, and {near[0]} is not in one")
    root = Path(top).resolve()
    wanted = ("--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not (commit := _git(root, "rev-parse", *wanted, check=False)):
        raise UsageError(
            f"--base {ref!r} is not a commit, branch or tag of {root}; a shallow clone may need "
            "`git fetch` first"
        )
    revision = Revision(commit, root, folder.resolve() / root.name)
    _write_tree(root, commit, revision.folder, index=folder.resolve() / ".index")
    if build:
        _build(build, revision.folder)
    return revision


def _write_tree(root: Path, commit: str, folder: Path, index: Path) -> None:
    # Through an index of its own. `git archive` would leave out what is marked export-ignore.
    folder.mkdir(parents=True, exist_ok=True)
    _git(root, "read-tree", commit, index=index)
    _git(root, "checkout-index", "--all", f"--prefix={folder}/", index=index)
    for entry in _git(root, "ls-tree", "-r", "-z", commit).split("\0"):
        if entry.startswith(_SUBMODULE_MODE):
            description, _, name = entry.partition("\t")
            if (root / name / ".git").exists():
                _write_tree(root / name, description.split()[2], folder / name, index)


def _build(command: str, folder: Path) -> None:
    try:
        subprocess.run(shlex.split(command), cwd=folder, check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise UsageError(f"--build failed on the base: {error}") from None


def _git(folder: Path, *arguments: str, index: Path | None = None, check: bool = True) -> str:
    """What git prints, which is nothing if it fails and `check` is off."""
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments], env=environment, capture_output=True
        )
    except FileNotFoundError:
        raise UsageError("--base needs git, which is not installed") from None
    if done.returncode and check:
        raise UsageError(f"git {arguments[0]} failed in {folder}: {os.fsdecode(done.stderr)}")
    return "" if done.returncode else os.fsdecode(done.stdout).rstrip("\n")
