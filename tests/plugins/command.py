"""Running the command line as a user does."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    records: list

    @property
    def statuses(self):
        return {record["status"] for record in self.records}


def kernelgauge(folder, *arguments):
    """Runs in `folder`, with its results in a new folder there."""
    out = folder / f"results-{len(list(folder.glob('results-*')))}"
    command = [sys.executable, "-m", "kernelgauge", *map(str, arguments), "--out", out]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return Finished(done.returncode, done.stdout + done.stderr, records_in(out))


def records_in(folder):
    file = folder / "results.jsonl"
    lines = file.read_text().splitlines() if file.exists() else []
    return [record for record in map(json.loads, lines) if "status" in record]
