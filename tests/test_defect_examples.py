"""Each bundled known defect has a row in the manual, and a script that needs no kernelgauge."""

import ast
import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

import kernelgauge as kg
from kernelgauge.backends.ggml.library import VARIABLE, library, locate
from kernelgauge.defects import read_defects
from tests.requirements import require

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "examples" / "defects"
DEFECTS = read_defects()
GGML = [defect.id for defect in DEFECTS if "ggml" in defect.backends]
TORCH_CPU = [defect.id for defect in DEFECTS if "torch-cpu" in defect.backends]
TORCH_CUDA = [defect.id for defect in DEFECTS if defect.id not in GGML + TORCH_CPU]
STATUS = {"defect: present": 1, "defect: gone": 0}
# These do not depend on the CPU, so the release that the manual names must show them.
IN_TORCH_2_13 = {"cpu-fused-adamw-ignores-strides", "cpu-attention-masks-before-scaling"}

# One process for all of PyTorch's scripts, since importing it takes most of their time.
RUN_EACH = """
import contextlib, io, json, runpy, sys, traceback
paths, sys.argv[1:] = sys.argv[1:], []
results = []
for path in paths:
    status, error = 0, ""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_path(path, run_name="__main__")
        except SystemExit as end:
            status = end.code
        except Exception:
            status, error = 1, traceback.format_exc()
    results.append((status, printed.getvalue(), error))
print(json.dumps(results))
"""


def script(defect):
    return FOLDER / f"{defect.replace('-', '_')}.py"


def python(*arguments, **variables):
    words, env = [sys.executable, "-B", *arguments], os.environ | variables
    ran = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
    return ran.returncode, ran.stdout, ran.stderr


def is_present(status, printed, error):
    """The verdict of a script that got past its control."""
    last = printed.rstrip().rpartition("\n")[-1]
    assert "(control)" in printed, printed + error
    assert STATUS.get(last) == status, printed + error
    return status == 1


def test_scripts_rows_and_entries_are_the_same_defects():
    page = (ROOT / "docs" / "defects.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| \[([\w-]+)\]\(\.\./examples/defects/(\w+\.py)\)", page, re.MULTILINE)
    assert sorted(rows) == sorted((defect.id, script(defect.id).name) for defect in DEFECTS)
    assert set(FOLDER.glob("[!_]*.py")) == {script(defect.id) for defect in DEFECTS}
    assert [
        defect.link for defect in DEFECTS if f"({defect.link})" not in page and defect.link
    ] == []


def test_no_script_imports_kernelgauge():
    nodes = [
        node for path in FOLDER.glob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    modules = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    packages = {module.partition(".")[0] for module in modules}
    assert packages - sys.stdlib_module_names == {"torch", "numpy", "_ggml"}


@pytest.mark.parametrize("defect", GGML)
def test_a_ggml_script_reaches_its_verdict(defect):
    try:
        release = library().ggml_version()
    except kg.Unavailable as error:
        require(False, str(error))
    present = is_present(*python(script(defect), **{VARIABLE: locate()}))
    assert present or (release, platform.machine()) != (b"0.12.0", "x86_64")


def test_a_ggml_script_confirms_nothing_without_the_library(tmp_path):
    _, printed, error = python(script(GGML[0]), **{VARIABLE: str(tmp_path)})
    assert printed == ""
    assert "libggml" in error


def test_pytorch_scripts_reach_a_verdict_on_the_cpu_and_none_without_their_gpu():
    require(find_spec("torch"), "install kernelgauge's torch extra")
    defects = TORCH_CPU + TORCH_CUDA
    status, printed, error = python("-c", RUN_EACH, *map(script, defects), CUDA_VISIBLE_DEVICES="")
    assert status == 0, error
    results = dict(zip(defects, json.loads(printed), strict=True))
    present = {defect for defect in TORCH_CPU if is_present(*results[defect])}
    assert present >= IN_TORCH_2_13 or not version("torch").startswith("2.13.")
    for defect in TORCH_CUDA:
        _, printed, error = results[defect]
        assert "defect:" not in printed, defect
        assert re.search("CUDA|NVIDIA", error.splitlines()[-1]), error
