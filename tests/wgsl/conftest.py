from dataclasses import replace
from functools import cache
from importlib import import_module

import pytest

import kernelgauge as kg
from kernelgauge import wgsl
from tests.requirements import require

context_module = import_module("kernelgauge.wgsl.context")
open_context = context_module._open


@cache
def open_as_gpu(index, portable):
    return replace(open_context(index, portable), gpu=True)


@pytest.fixture
def device(request, monkeypatch):
    """The shared device. Its parameter may ask for "portable", and for the sizes of a "gpu"."""
    mode = getattr(request, "param", "")
    monkeypatch.setenv("KERNELGAUGE_WGPU_PORTABLE", "1" if "portable" in mode else "0")
    if "gpu" in mode:
        monkeypatch.setattr(context_module, "_open", open_as_gpu)
    try:
        return wgsl.context()
    except kg.Unavailable as error:
        require(False, str(error))


@pytest.fixture
def shader(device, tmp_path):
    """Makes a Shader from text."""

    def make(text, name="kernel.wgsl"):
        (tmp_path / name).write_text(text)
        return wgsl.Shader(tmp_path / name)

    return make
