"""Launching, and the conversion of arguments, on the emulator."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import cuda
from tests.cuda_emulator.runtime import HostRuntime

MODULE = cuda.Module(Path(__file__).with_name("arguments.cu"))
X = np.arange(12, dtype=np.float16).reshape(2, 6)[:, ::2]


def echo(**changes):
    seen = np.zeros(17)
    arguments = {
        "x": X,
        "any": np.array([0, 7], kg.DTYPES["bf16"]),
        "narrow": np.int64(-3),
        "wide": 2**40,
        "single": 2,
        "exact": 0.1,
        "flag": True,
        "options": (True, 2**33, X, 0.5, np.int32(9)),
        "list": [X, X[1]],
    } | changes
    MODULE.launch("echo", 1, 1, seen.view(np.uint8), *arguments.values())
    return seen.tolist()


def test_arguments_take_the_types_that_the_kernel_declares(emulator):
    assert echo() == [1, 2, 2, 10, 7, -3, 2**40, 2, 0.1, 1, 1, 2**33, 2, 0.5, 9, 2, 6]
    assert echo(any=None)[4] == -1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": X.astype(np.float32)}, "argument 2 of echo.*takes f16 elements, not f32"),
        ({"x": X[None, None, None]}, "argument 2 .*at most 4 axes"),
        ({"x": 1.0}, "argument 2 .*not float"),
        ({"narrow": 2**31}, "argument 4 .*too big"),
        ({"narrow": 1.5}, "argument 4 .*integer"),
        ({"wide": -1}, "argument 5 .*negative"),
        ({"single": "1"}, "argument 6 .*float"),
        ({"options": (True, 1)}, "argument 9 .*has 96 bytes, not 16"),
        ({"list": [X] * 4}, "argument 10 .*holds 3 tensors, not 4"),
        ({"extra": 0}, "echo takes 10 arguments, not 11"),
    ],
)
def test_a_wrong_argument_is_named(emulator, changes, message):
    with pytest.raises(TypeError, match=message):
        echo(**changes)


@pytest.mark.parametrize(
    ("grid", "block", "shared", "message"),
    [
        ((1, 65536), 1, 0, "the grid is"),
        (2**31, 1, 0, "the grid is"),
        ((1, 1, 1, 1), 1, 0, "the grid is"),
        (1, (64, 32), 0, "1 to 1024 threads"),
        (1, 0, 0, "1 to 1024 threads"),
        (1, 1, 228 << 10, "shared memory"),
    ],
)
def test_a_launch_past_the_limits_is_refused(grid, block, shared, message):
    with cuda.use_runtime(HostRuntime()), pytest.raises(ValueError, match=message):
        MODULE.launch("echo", grid, block, shared=shared)


def test_an_empty_grid_compiles_and_runs_nothing():
    with cuda.use_runtime(HostRuntime()):  # which cannot load a kernel
        assert MODULE.launch("absent", (3, 0), 32) is None


def test_instance_spells_dtypes_and_booleans_as_cpp():
    name = cuda.instance("f", kg.DTYPES["bf16"], "e4m3", "bool", 4, True, "Mode::kFast")
    assert name == "f<kg::bf16, kg::e4m3, bool, 4, true, Mode::kFast>"


def test_require_declines_on_an_older_gpu():
    with cuda.use_runtime(HostRuntime(80)):
        cuda.require(80, "bf16 mma")
        with pytest.raises(kg.Unsupported, match=r"fp8 mma needs sm_89, and .* is sm_80"):
            cuda.require(89, "fp8 mma")


@pytest.mark.parametrize(
    ("capability", "early", "method"),
    [(90, True, "launch_early"), (89, True, "launch"), (90, False, "launch")],
)
def test_a_launch_is_early_only_if_asked_and_possible(capability, early, method):
    runtime, kernel = HostRuntime(capability), mock.Mock(signature="")
    runtime.load = lambda *_: kernel
    with cuda.use_runtime(runtime):
        MODULE.launch("echo", 3, 32, shared=16, early=early)
    assert kernel.method_calls == [(method, ((3, 1, 1), (32, 1, 1), 16, mock.ANY), {})]
