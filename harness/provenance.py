"""The first line of a results file: what ran, where, and at which commit."""

import platform
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version

from kernelgauge.reports.results import Device, Run
from kernelgauge.settings import Settings


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip() or None


def run_record(
    settings: Settings,
    present: Mapping[str, Device],
    absent: Mapping[str, str],
    planned: int | None,
    command: str = "run",
) -> Run:
    versions = {name: version(name) for name in ("kernelgauge", "numpy", "ml_dtypes")}
    for device in present.values():
        versions.update(device.versions)
    return Run(
        command=command,
        commit=_git("rev-parse", "HEAD"),
        dirty=_git("--no-optional-locks", "status", "--porcelain", "-uno") is not None,
        branch=_git("branch", "--show-current"),
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=settings.seed,
        tier=settings.tier,
        planned=planned,
        shard=settings.shard,
        plugins=settings.plugins,
        versions={"python": platform.python_version(), **versions},
        backends=dict(present),
        absent=dict(absent),
    )
