"""Every command in the manual's code blocks is run, in a folder with the files that it names."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from kernelgauge.backends.ggml.library import locate
from kernelgauge.errors import Unavailable
from tests.bench.repository import commit, git
from tests.cuda_emulator import build
from tests.models.configs import SMOL
from tests.requirements import require
from tests.stored_runs import bench, check, results, store

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
# A whole tier is CI's own step, so these are narrowed to a case or two.
NARROWED = {
    "run --backend ggml --op attention": "-k attention[]",
    "run --backend ggml": "-k softmax[]",
    "--backend cuda-emulated": "-k softmax[]",
    "--backend example-op": "-k l2_normalize[]",
    "fuzz": "--cases 20",
    "--base main": "-k rms_norm[]",
}
EMULATED = """
import sys
sys.path.append({root!r})
import kernelgauge as kg
from kernelgauge import cuda
from gelu import gelu
from tests.cuda_emulator.runtime import Emulator

kg.Backend("emulated").kernel("gelu", dtypes=["f32"])(cuda.use_runtime(Emulator())(gelu))
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def commands(page):
    """The lines of its shell blocks and indented blocks that start the product."""
    indented = re.findall(r"^    (\S.*)", re.sub(r"```.*?```", "", PAGES[page], flags=re.S), re.M)
    lines = [*"".join(blocks(page, "sh")).splitlines(), *indented]
    return [line for line in lines if re.match(r"(\w+=\S+ )?(kernelgauge|pytest) ", line)]


@pytest.fixture
def folder(tmp_path):
    config = json.dumps(SMOL)
    # A path that exists wins over a model's id, so nothing is downloaded.
    files = dict.fromkeys(
        ["config.json", "HuggingFaceTB/SmolLM2-135M-Instruct/config.json"], config
    )
    commit(tmp_path, {"mine.py": blocks("plugins.md", "python")[0], **files})
    git(tmp_path, "branch", "-M", "main")
    for name in ("examples", "suites", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    stored = results(check(), bench([1e-3] * 10))
    for name in [
        "old-results",
        "new-results",
        "results",
        "results/h100",
        "results/laptop",
        "runs/1",
        "runs/2",
    ]:
        store(tmp_path / name, stored)
    return tmp_path


def run(folder, line):
    """The exit status and the output."""
    narrowing = next((words for part, words in NARROWED.items() if part in line), "")
    line = re.sub(r"^\w+=\S+ | +#.*", "", line)
    command = f"{shlex.quote(sys.executable)} -m {line} {shlex.join(narrowing.split())}"
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def require_tools(line):
    if "--backend ggml" in line:
        try:
            locate()
        except Unavailable as error:
            require(False, str(error))
    if "emulated" in line:
        require(build.is_available(), build.HOW_TO_ENABLE)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_a_pages_commands_succeed_in_order(folder, page):
    for line in commands(page):
        require_tools(line)
        status, output = run(folder, line)
        if "--backend cupy" in line:  # the GPUs are hidden, so this shows only that it parses
            assert (status, "cupy cannot start" in output) == (2, True), f"{line}\n{output}"
        elif "--base" in line:  # a loaded machine may time the same kernel as slower
            assert (folder / "kernelgauge-rerun/comparison.md").exists(), f"{line}\n{output}"
        else:
            assert status == 0, f"{line}\n{output}"


def test_the_commands_are_found():
    assert sum(len(commands(page)) for page in PAGES) >= 20


@pytest.mark.parametrize(
    ("page", "makes"),
    [("reports.md", "Path('report.html').exists()"), ("results.md", "comparison")],
)
def test_a_python_example_runs(folder, page, makes):
    (example,) = blocks(page, "python")
    subprocess.run([sys.executable, "-c", f"{example}assert {makes}"], cwd=folder, check=True)


def test_the_cuda_plugin_passes_on_the_emulator(folder):
    require_tools("emulated")
    (folder / "gelu.cu").write_text(*blocks("cuda.md", "cuda"))
    (folder / "gelu.py").write_text(*blocks("cuda.md", "python"))
    (folder / "emulated.py").write_text(EMULATED.format(root=str(ROOT)))
    cases = "gelu[] or gelu[x:step2-approximate:on]"
    status, output = run(
        folder, f"kernelgauge run --plugin emulated.py --backend emulated -k '{cases}'"
    )
    assert (status, "2 pass" in output) == (0, True), output
