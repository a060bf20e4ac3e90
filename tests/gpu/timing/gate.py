"""Runs the gate again and again, and counts false alarms and planted slowdowns that it flags.

    python tests/gpu/timing/gate.py self|planted|both [--runs 20]

Each run is a whole `kernelgauge bench --base HEAD` in a repository that holds only yardstick.py.
`self` changes nothing. `planted` adds 2% of work to four kernels and times only those. `both`
plants that too, and times the 50 unchanged benchmarks beside them, at half the cost of the two.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from kernelgauge.reports.compare import Verdict, read_comparison

PLUGIN = Path(__file__).with_name("yardstick.py")
MARK = "marked:on"
DETECTION_RATE = 19 / 20


def make_repository(folder, *, planted):
    for file in (PLUGIN, PLUGIN.with_suffix(".cu")):
        shutil.copy(file, folder)
    identity = ["-c", "user.name=gate", "-c", "user.email=gate@example.invalid"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Base"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    if planted:
        text = PLUGIN.read_text().replace("EXTRA_WORK = 0.0", "EXTRA_WORK = 0.02")
        (folder / PLUGIN.name).write_text(text)


def run_gate(folder, out, selection):
    command = [sys.executable, "-m", "kernelgauge", "bench", "--base", "HEAD", "--out", out]
    command += ["--plugin", PLUGIN.name, "--backend", "yardstick", *selection]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not (out / "comparison.json").exists():
        sys.exit(done.stdout[-3000:] + done.stderr[-3000:])
    comparison = read_comparison(out)
    if comparison.changes or done.returncode != comparison.regressed:
        sys.exit(done.stdout[-3000:])
    return comparison.speeds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["self", "planted", "both"])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--out", type=Path, help="keep each run's results here")
    options = parser.parse_args()
    plants = options.mode != "self"
    unchanged, planted = [], defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_repository(folder, planted=plants)
        for run in range(options.runs):
            start, out = time.monotonic(), (options.out or folder).resolve() / f"gate-{run}"
            speeds = run_gate(folder, out, ["-k", MARK] if options.mode == "planted" else [])
            for speed in speeds:
                (planted[speed.case] if plants and MARK in speed.case else unchanged).append(speed)
            counts = Counter(str(speed.verdict) for speed in speeds)
            print(f"run {run + 1}: {dict(counts)} in {time.monotonic() - start:.1f} s", flush=True)

    alarms = [speed for speed in unchanged if speed.verdict in (Verdict.SLOWER, Verdict.FASTER)]
    if unchanged:
        worst = max(abs(speed.ratio - 1) for speed in unchanged if speed.base_s >= 20e-6)
        print(f"unchanged: {len(alarms)} alarms in {len(unchanged)}; worst from 20 µs {worst:.2%}")
    missed = False
    for case, speeds in planted.items():
        flagged = sum(speed.verdict is Verdict.SLOWER for speed in speeds)
        missed |= flagged < DETECTION_RATE * options.runs
        base_us, ratio = 1e6 * speeds[0].base_s, median(speed.ratio for speed in speeds)
        print(f"{case}: {base_us:.1f} µs, {ratio - 1:+.2%}, flagged {flagged} of {len(speeds)}")
    return int(bool(alarms) or missed)


if __name__ == "__main__":
    sys.exit(main())
