"""Options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from kernelgauge.errors import UsageError
from kernelgauge.reports.results import REPORT_FILE, RESULTS_FILE

Backends = Annotated[
    list[str] | None,
    typer.Option("--backend", metavar="NAME", help="Repeats. Default: all that run here."),
]
Ops = Annotated[
    list[str] | None, typer.Option("--op", metavar="NAME", help="Repeats. Default: all.")
]
Plugins = Annotated[
    list[str] | None,
    typer.Option("--plugin", metavar="FILE", help="A Python file with backends or ops. Repeats."),
]
Keyword = Annotated[
    str, typer.Option("-k", metavar="EXPRESSION", help="A case id, or a pytest -k expression.")
]
Tier = Annotated[str, typer.Option(metavar="quick|full|huge", help="How deep to check.")]
Seed = Annotated[int, typer.Option(help="Seeds the inputs, together with each case's id.")]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="The limit for one case.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where results.jsonl and report.html go.")
]
KnownDefects = Annotated[
    list[str] | None,
    typer.Option("--known-defects", metavar="FILE", help="Your own known defects. Repeats."),
]
GuardPages = Annotated[
    bool,
    typer.Option(
        "--guard-pages", help="End each array at an unmapped page, as the full tier does."
    ),
]
Sanitize = Annotated[
    bool, typer.Option("--sanitize", help="Also run CUDA kernels under memcheck and racecheck.")
]
MaxMemory = Annotated[
    float | None,
    typer.Option(metavar="GIB", help="Decline larger cases. Default: 3/4 of a worker's share."),
]
Shard = Annotated[str | None, typer.Option(metavar="I/N", help="Run the Ith of N equal parts.")]
RequireGpu = Annotated[
    bool, typer.Option("--require-gpu", help="Exit 2 unless a backend runs on a GPU.")
]


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    parts = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise UsageError(f"--shard is I/N with I from 1 to N, and N under 10000: not {text!r}")
    return int(parts[1]), int(parts[2])


def writable_folder(folder: Path) -> Path:
    """Refuse now what would otherwise fail only once there are results to lose."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"--out {folder}: {nearest} is not a folder that can be written to")
    for file in (folder / RESULTS_FILE, folder / REPORT_FILE):
        if os.path.lexists(file) and not (file.is_file() and os.access(file, os.W_OK)):
            raise UsageError(f"--out {folder}: {file} is not a file that can be written to")
    return folder
