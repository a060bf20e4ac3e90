"""Sharing a machine's GPUs and cores among pytest-xdist's workers."""

import itertools
import os
import subprocess
from collections.abc import Mapping, MutableMapping
from typing import Any

from threadpoolctl import threadpool_limits

from kernelgauge.workers.serve import die_with_parent

_CONTROLLER, _NUMBER = "kernelgauge_controller", "kernelgauge_number"
_named_workers = itertools.count()
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LP_NUM_THREADS")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def visible_gpus() -> list[str]:
    """NVIDIA GPUs, as CUDA_VISIBLE_DEVICES names them."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in chosen.split(",") if name.strip()]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        return subprocess.run(
            query, capture_output=True, text=True, timeout=60, check=True
        ).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []


def introduce(worker: MutableMapping[str, Any]) -> None:
    """In the controller: tell a new worker who started it, and its turn among the GPUs."""
    name = worker["workerid"].removeprefix("gw")  # unless --tx gave it an id
    worker[_NUMBER] = int(name) if name.isdecimal() else next(_named_workers)
    worker[_CONTROLLER] = os.getpid()


def take_share(worker: Mapping[str, Any]) -> int:
    """Confine this process and its children to their share. Returns how many workers there are."""
    index, count = worker[_NUMBER], int(worker["workercount"])
    if worker.get(_CONTROLLER) == os.getppid():
        die_with_parent()
    if len(gpus := visible_gpus()) > 1:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[index % len(gpus)]
        os.environ.setdefault("KERNELGAUGE_WGPU_ADAPTER", str(index % len(gpus)))
    threads = max(cores() // count, 1)
    for variable in _THREAD_VARIABLES:
        os.environ.setdefault(variable, str(threads))
    threadpool_limits(threads)
    return count
