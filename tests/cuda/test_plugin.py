"""A sample of every op's cases, through the command line and the emulated `cupy` backend."""

import json
import random
import subprocess
import sys

from kernelgauge import registry
from kernelgauge.backends.cupy import backend
from tests.cuda_emulator.build import HERE

CASES_PER_OP = 2


def sample(op):
    by_size = sorted(op.cases("quick"), key=lambda case: case.elements())
    smaller_half = by_size[: max(len(by_size) // 2, CASES_PER_OP)]
    return map(op.case_id, random.Random(0).sample(smaller_half, CASES_PER_OP))


def test_a_sample_of_each_ops_cases_passes(emulator, tmp_path):
    chosen = [case for name in backend.ops for case in sample(registry.op(name))]
    # This one asks for exactly the most shared memory that a block can have.
    chosen.append("matmul_quant[m:5-n:8-k:14336-data:needle-format:q4_1]")
    command = [sys.executable, "-c", "from kernelgauge.cli import main; main()", "run", "-n", "0"]
    command += ["--plugin", HERE / "plugin.py", "--backend", "cuda-emulated", "--out", tmp_path]
    done = subprocess.run([*command, "-k", " or ".join(chosen)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    lines = map(json.loads, (tmp_path / "results.jsonl").read_text().splitlines())
    checks = [line for line in lines if line["kind"] == "check"]
    assert len(checks) == len(chosen)
    assert {check["op"] for check in checks if check["status"] == "pass"} == set(backend.ops)
