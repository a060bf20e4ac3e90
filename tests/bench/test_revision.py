import os
import pickle
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

import pytest

from kernelgauge.bench.revision import Revision, export
from kernelgauge.errors import UsageError
from tests.bench.repository import commit, git

# As an editable install does it: a finder that knows where the package is, and no sys.path entry.
IMPORT_AS_INSTALLED = """
import importlib.machinery as machinery, pickle, sys
revision = pickle.load(sys.stdin.buffer)
class Editable:
    def find_spec(self, name, path, target=None):
        return machinery.PathFinder.find_spec(name, path or [str(revision.root / "src")])
sys.meta_path.append(Editable())
revision.enter()
from mine import kernels
print(kernels.AGE, open("shader.txt").read())
import compiled
"""


def test_the_base_is_written_out_and_the_repository_is_left_as_it_was(tmp_path):
    root = tmp_path / "a repo"
    first = commit(root, {"k/a.cu": "old", ".gitattributes": "k export-ignore"})
    (root / "k/a.cu").write_text("staged")
    git(root, "add", "k")
    (root / "k/a.cu").write_text("edited")
    index = (root / ".git/index").read_bytes()

    revision = export("HEAD", [tmp_path / "nowhere", root / "k"], tmp_path / "out")

    assert revision.commit == first
    assert revision.counterpart(root / "k/a.cu").read_text() == "old"
    assert revision.counterpart(tmp_path / "elsewhere.py") is None
    assert ((root / "k/a.cu").read_text(), (root / ".git/index").read_bytes()) == ("edited", index)


def test_a_submodule_is_written_at_its_own_old_commit(tmp_path):
    root, library = tmp_path / "repo", tmp_path / "library"
    commit(library, {"a.h": "old"})
    commit(root, {"readme": ""})
    git(root, "submodule", "add", str(library), "library")
    commit(root, {})
    commit(root / "library", {"a.h": "new"})
    revision = export("HEAD", [root], tmp_path / "out")
    assert (revision.folder / "library/a.h").read_text() == "old"


def test_a_process_that_enters_the_base_never_imports_the_working_tree(tmp_path):
    root = tmp_path / "repo"
    files = {"src/mine/__init__.py": "", "src/mine/kernels.py": "AGE = 'old'", "shader.txt": "old"}
    commit(root, files)
    revision = export("HEAD", [root], tmp_path / "out")
    commit(root, {name: text.replace("old", "new") for name, text in files.items()})
    (root / "src" / f"compiled{EXTENSION_SUFFIXES[0]}").touch()
    command = [sys.executable, "-c", IMPORT_AS_INSTALLED]
    done = subprocess.run(command, input=pickle.dumps(revision), cwd=root, capture_output=True)
    assert done.stdout == b"old old\n"
    assert b"compiled is compiled, and the base has no build of it; use --build" in done.stderr


def test_the_build_command_runs_in_the_copy(tmp_path):
    commit(tmp_path / "repo", {"a": ""})
    revision = export("HEAD", [tmp_path / "repo"], tmp_path / "out", build="touch 'built it'")
    assert (revision.folder / "built it").exists()
    assert not (tmp_path / "repo/built it").exists()
    with pytest.raises(UsageError, match="--build failed"):
        export("HEAD", [tmp_path / "repo"], tmp_path / "again", build="false")


@pytest.mark.parametrize("ref", ["nowhere", "--output=x", "HEAD:a", ""])
def test_a_ref_that_is_no_commit_is_refused(tmp_path, ref):
    commit(tmp_path / "repo", {"a": ""})
    with pytest.raises(UsageError, match="is not a commit, branch or tag"):
        export(ref, [tmp_path / "repo"], tmp_path / "out")


def test_a_folder_outside_any_repository_is_refused(tmp_path):
    with pytest.raises(UsageError, match="needs a git repository"):
        export("HEAD", [tmp_path], tmp_path / "out")


def test_the_base_has_its_own_bundled_kernels_and_the_same_judge(tmp_path):
    names = ["kernelgauge.backends", "kernelgauge.wgsl", "kernelgauge.defects"]
    files = [Path(find_spec(name).origin).resolve() for name in names]
    revision = Revision("old", Path(os.path.commonpath(files)), tmp_path)
    for file in files:
        revision.counterpart(file).parent.mkdir(parents=True, exist_ok=True)
        revision.counterpart(file).write_text("OLD = True")
    script = (
        "import importlib, pickle, sys; pickle.load(sys.stdin.buffer).enter();"
        f"print([hasattr(importlib.import_module(name), 'OLD') for name in {names}])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(revision), capture_output=True
    )
    assert done.stdout == b"[True, True, False]\n", done.stderr
