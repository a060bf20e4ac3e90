"""Skipping a test that needs something this machine lacks."""

import os

import pytest


def require(present, how_to_enable):
    """Skip unless `present`. In CI everything is installed, so there a skip would hide a gap."""
    if present:
        return
    if os.environ.get("CI", "").lower() in ("1", "true"):
        pytest.fail(f"missing in CI: {how_to_enable}", pytrace=False)
    pytest.skip(how_to_enable)
