from pathlib import Path

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import cuda
from tests.cuda_emulator.runtime import KernelFault

MODULE = cuda.Module(Path(__file__).with_name("faults.cu"))
NONE, MISALIGNED_LOAD, MISALIGNED_COPY, OUTSIDE, DIVERGED, NO_WAIT, NO_BARRIER, NO_COPY = range(8)
pytestmark = pytest.mark.usefixtures("emulator")


def reverse(fault, shared=0):
    x, out = cuda.empty((64, 4)), cuda.empty((64, 4))
    x.flat = range(256)
    MODULE.launch("reverse", 1, 64, x, out, fault, shared=shared)
    return x, out


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (MISALIGNED_LOAD, r"misaligned address .* 16-byte access at .*vector\.cuh:\d+"),
        (MISALIGNED_COPY, "misaligned global address"),
        (OUTSIDE, "load_matrices outside shared memory"),
        (DIVERGED, "deadlock: lanes 0000ffff of warp 0"),
    ],
)
def test_a_fault_ends_the_launch_and_the_next_one_works(fault, message):
    with pytest.raises(KernelFault, match=message):
        reverse(fault)
    x, out = reverse(NONE)
    np.testing.assert_array_equal(out, x[::-1])


@pytest.mark.parametrize("fault", [NO_WAIT, NO_BARRIER, NO_COPY])
def test_shared_memory_that_is_not_ready_holds_nan(fault):
    reverse(NONE)  # leaves the right values behind
    assert np.isnan(reverse(fault)[1]).any()


def test_static_shared_memory_counts_towards_the_limit():
    with pytest.raises(KernelFault, match="too much shared memory"):
        reverse(NONE, shared=cuda.properties().shared_bytes - 512)


def test_shuffles_and_votes():
    out = cuda.empty((32, 6), "i32")
    MODULE.launch("exchange", 1, 32, out)
    expected = [
        [i // 8 * 8 + 3, i ^ 5, i + 2 * (i % 16 < 14), max(i - 1, 0), 7, 8] for i in range(32)
    ]
    assert out.tolist() == expected


def test_a_race_differs_between_two_runs():
    out = cuda.empty((2, 1), "i32")
    for row in out:
        MODULE.launch("last_writer", 2, 64, row)
    assert sorted(out.flat) == [0, 127]


def test_a_compile_error_gives_the_file_and_line(module_of):
    with pytest.raises(kg.CompileError, match=r"kernel\.cu:3:\d+: error: .missing"):
        module_of("__global__ void broken() { missing(); }").launch("broken", 1, 1)
