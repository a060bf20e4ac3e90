"""--sanitize, with a stand-in for compute-sanitizer and host memory for a GPU's."""

import os

from kernelgauge import registry
from kernelgauge.backends.numpy import memory
from kernelgauge.checker import Checker
from kernelgauge.settings import Settings
from tests.harness.commands import TOY

STAND_IN = """#!/bin/sh
export TOOL="$2"
while [ "${1#--}" != "$1" ]; do shift 2; done
echo "========= COMPUTE-SANITIZER"
exec "$@"
"""
PLUGIN = """
import os
import kernelgauge as kg
from kernelgauge.backends.numpy import memory

memory.open_memory = lambda device: memory.HostMemory()
FINDINGS = {
    ("memcheck", 1): "Invalid __global__ read of size 4 bytes",
    ("racecheck", 2): "Error: Race reported between Write access at kernel+0x70",
    ("memcheck", 3): "Invalid __global__ write of size 16 bytes",
}

@kg.Backend("card", device="cuda").kernel("toy")
def kernel(x, *, gain):
    if finding := FINDINGS.get((os.environ.get("TOOL"), x.shape[1])):
        print("=========", finding)
        if x.shape[1] == 3:
            os.abort()
    return x * gain
"""


def test_findings_are_laid_at_their_own_cases(toy, tmp_path, monkeypatch):
    tool, plugin = tmp_path / "compute-sanitizer", tmp_path / "card.py"
    tool.write_text(STAND_IN)
    tool.chmod(0o755)
    plugin.write_text(PLUGIN)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(memory, "open_memory", memory.open_memory)  # undoes the plug-in's change
    registry.load_plugin(str(plugin))
    with Checker(Settings(plugins=(str(TOY), str(plugin)), sanitize=True)) as checker:
        checks = [checker.check(toy, toy.parse(f"cols:{n}"), "card") for n in (1, 8, 2, 9, 3)]
    assert [check.fault for check in checks] == ["sanitizer", None, "sanitizer", None, "sanitizer"]
    assert checks[0].reason == "memcheck: Invalid __global__ read of size 4 bytes"
    assert checks[2].reason.startswith("racecheck: Error: Race reported")
    assert checks[4].reason.startswith("memcheck: Invalid __global__ write")
    assert checks[0].rerun.endswith("--sanitize")


def test_sanitize_is_refused_where_it_would_check_nothing(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    without_tool = command("run", "--sanitize")
    without_cuda = command("shrink", "--sanitize", "--backend=numpy", "softmax[]")
    assert without_tool.status == without_cuda.status == 2
    assert "needs compute-sanitizer" in without_tool.stderr
    assert "no selected backend runs on CUDA" in without_cuda.stderr
