"""Checks inside a user's own pytest suite. The pytest plugin turns them into items."""

from collections.abc import Sequence
from dataclasses import dataclass

from kernelgauge.backend import Backend
from kernelgauge.errors import UsageError


@dataclass(frozen=True)
class Checks:
    backends: tuple[Backend, ...]
    ops: tuple[str, ...]
    tier: str | None


def checks(*backends: Backend, ops: Sequence[str] = (), tier: str | None = None) -> Checks:
    """One pytest test for each case of these backends: `test_mine = kg.checks(mine)`.

    `ops` defaults to all that they have kernels for, and `tier` to pytest's --kg-tier.
    """
    if not backends or not all(isinstance(backend, Backend) for backend in backends):
        raise UsageError("checks() takes one or more Backend objects")
    return Checks(backends, tuple(ops), tier)
