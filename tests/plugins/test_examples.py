"""The files in examples/, run as their docstrings say, on cases from the quick tier."""

import random
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.cuda import compiler
from kernelgauge.cuda.source import Source
from tests.cuda_emulator import build
from tests.plugins.command import ROOT, kernelgauge, records_in
from tests.requirements import require

EXAMPLES = ROOT / "examples"
EMULATED = """
import sys
sys.path += [{root!r}, {examples!r}]
import kernelgauge as kg
from kernelgauge import cuda
from raw_cuda import rope
from tests.cuda_emulator.runtime import Emulator

kg.Backend("emulated").kernel("rope", dtypes=["f32"])(cuda.use_runtime(Emulator())(rope))
"""


def some_cases(name, count, wanted=lambda case: True):
    op = registry.op(name)
    small = [case for case in op.cases("quick") if case.elements() < 20_000 and wanted(case)]
    return " or ".join(map(op.case_id, random.Random(0).sample(small, count)))


def require_wgpu():
    require(find_spec("wgpu"), "pip install 'kernelgauge[wgpu]'")
    from kernelgauge import wgsl

    try:
        wgsl.context()
    except kg.Unavailable as error:
        require(False, str(error))


def require_nvrtc():
    try:
        compiler.version()
    except kg.Unavailable as error:
        require(False, str(error))


def emulated(folder):
    require(build.is_available(), build.HOW_TO_ENABLE)
    (folder / "emulated.py").write_text(EMULATED.format(root=str(ROOT), examples=str(EXAMPLES)))
    return "run", "--plugin", "emulated.py", "--backend", "emulated"


def broken_copy(folder, name, suffix, text):
    """Copies an example with one name misspelled, and gives the line that it is on."""
    shutil.copy(EXAMPLES / f"{name}.py", folder)
    source = (EXAMPLES / f"{name}{suffix}").read_text()
    (folder / f"{name}{suffix}").write_text(source.replace(text, "misspelled", 1))
    return source[: source.index(text)].count("\n") + 1


def test_the_pytorch_function_passes(tmp_path):
    require(find_spec("torch"), "pip install 'kernelgauge[torch]'")
    cases = some_cases("softmax", 40, lambda case: not case.alibi)
    plugin = EXAMPLES / "torch_function.py"
    done = kernelgauge(tmp_path, "run", "--plugin", plugin, "--backend=example-torch", "-k", cases)
    assert (done.status, done.statuses, len(done.records)) == (0, {"pass"}, 40), done.output


def test_the_shader_passes(tmp_path):
    require_wgpu()
    cases = some_cases("softmax", 10, lambda case: case.mask == "none" and not case.alibi)
    plugin = EXAMPLES / "raw_wgsl.py"
    done = kernelgauge(tmp_path, "run", "--plugin", plugin, "--backend=example-wgsl", "-k", cases)
    assert (done.status, done.statuses, len(done.records)) == (0, {"pass"}, 10), done.output


def test_the_cuda_kernel_passes_on_the_emulator(tmp_path):
    cases = some_cases("rope", 30, lambda case: case.dtype == "f32")
    done = kernelgauge(tmp_path, *emulated(tmp_path), "--guard-pages", "-k", cases)
    assert (done.status, done.statuses, len(done.records)) == (0, {"pass"}, 30), done.output


@pytest.mark.parametrize(("dtype", "capability"), [("f16", 75), ("bf16", 90)])
def test_the_cuda_kernel_compiles(dtype, capability):
    require_nvrtc()
    source = Source(EXAMPLES / "raw_cuda.cu")
    binary = compiler.compile_kernel(source, f"rope<kg::{dtype}>", capability)
    assert binary.cubin.startswith(b"\x7fELF")


def test_the_new_op_passes_and_catches_a_dropped_column(tmp_path):
    wrong = """
faulty = kg.Backend("faulty")

@faulty.kernel("l2_normalize")
def last_column_dropped(x, *, eps):
    values = x.astype(np.float32)
    squares = np.square(values[:, :256]).sum(-1, keepdims=True)
    return (values / np.sqrt(squares + eps)).astype(x.dtype)
"""
    (tmp_path / "op.py").write_text((EXAMPLES / "new_op.py").read_text() + wrong)
    done = kernelgauge(
        tmp_path, "run", "--plugin=op.py", "--backend=example-op", "--backend=faulty"
    )
    own = {each["status"] for each in done.records if each["backend"] == "example-op"}
    failed = [each["case"] for each in done.records if each["status"] == "fail"]
    assert (done.status, own) == (1, {"pass"}), done.output
    assert any("cols:257" in case for case in failed)
    assert all(any(f"cols:{n}" in case for n in (257, 384, 768)) for case in failed)


def test_a_users_suite_gets_a_test_for_each_case(tmp_path):
    shutil.copy(EXAMPLES / "test_own_kernel.py", tmp_path)
    cases = "matmul[dtype:f32] or matmul[k:129-dtype:f32] or matmul[]"
    command = [sys.executable, "-m", "pytest", "-k", cases, "--kg-out", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed, 1 skipped" in done.stdout, done.stdout + done.stderr
    assert len(records_in(tmp_path / "out")) == 3


def test_a_shaders_compile_error_is_shown_once_with_its_line(tmp_path):
    require_wgpu()
    line = broken_copy(tmp_path, "raw_wgsl", ".wgsl", "team_sum")
    cases = some_cases("softmax", 4, lambda case: case.mask == "none" and not case.alibi)
    done = kernelgauge(
        tmp_path, "run", "--plugin=raw_wgsl.py", "--backend=example-wgsl", "-k", cases
    )
    assert (done.status, done.statuses) == (1, {"fail"})
    assert done.output.count(f"raw_wgsl.wgsl:{line}") == 1, done.output
    assert "Traceback" not in done.output


def test_a_cuda_compile_error_is_shown_once_with_its_line(tmp_path):
    require_nvrtc()
    line = broken_copy(tmp_path, "raw_cuda", ".cu", "take_digit")
    # A launch without a GPU: all that it does is compile, as a real one does first.
    (tmp_path / "compiling.py").write_text("""
import kernelgauge as kg
from kernelgauge.cuda import compiler, instance
from raw_cuda import module

@kg.Backend("compiling").kernel("rope")
def rope(x, cos, sin, *, interleaved):
    compiler.compile_kernel(module.source, instance("rope", x.dtype), 80)
""")
    cases = "rope[] or rope[tokens:2] or rope[dtype:f32] or rope[dtype:bf16]"
    done = kernelgauge(tmp_path, "run", "--plugin=compiling.py", "--backend=compiling", "-k", cases)
    assert (done.status, done.statuses) == (1, {"fail"})
    assert done.output.count(f"raw_cuda.cu({line}): error") == 1, done.output
    assert "Traceback" not in done.output
