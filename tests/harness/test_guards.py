"""Memory and behaviour checks: kernels whose values are right, or nearly, and that still fail."""

import ctypes
from itertools import count

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.guards import sampled_copies
from kernelgauge.settings import Settings
from tests.harness.commands import TOY


def element(array, offset):
    """The memory this many elements from an array's first, whatever lies there."""
    raw = (ctypes.c_byte * array.itemsize).from_address(array.ctypes.data + offset * array.itemsize)
    return np.frombuffer(raw, array.dtype)


def right(x, *, gain, out):
    np.multiply(x, gain, out=out)


@pytest.mark.parametrize(
    ("target", "offset", "axes", "words"),
    [
        ("out", -1, "", "wrote outside out: 1 elements, the first one 1 before its start"),
        ("out", 24, "", "wrote outside out: 1 elements, the first one 1 past its end"),
        ("out", 500, "", "477 past its end"),
        ("out", -1, "out:offset1", "1 before its start"),
        ("out", 1, "out:step2", "in a gap between its elements, at offset 1"),
        ("out", 8, "out:padded", "in a gap between its elements, at offset 8"),
        ("out", 8, "out:far32", "in a gap between its elements, at offset 8"),
        ("x", 24, "", "wrote outside x"),
        ("x", 9, "", "changed an input, x: 1 of its elements, first at [1, 1]"),
        ("x", 1, "x:stride0", "changed an input, x"),
    ],
)
def test_a_stray_write_is_found_and_placed(check, target, offset, axes, words):
    def kernel(x, *, gain, out):
        right(x, gain=gain, out=out)
        element({"x": x, "out": out}[target], offset)[0] = 0

    failed = check(kernel, axes)
    assert failed.fault == ("changed an input" if "changed" in words else "wrote outside")
    assert words in failed.reason


def test_copying_poison_from_past_one_end_to_past_another_shows(check):
    def kernel(x, *, gain, out):
        right(x, gain=gain, out=out)
        element(out, 24)[0] = element(x, 24)[0]

    assert check(kernel).fault == "wrote outside"


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_an_element_left_unwritten(check, dtype):
    def kernel(x, *, gain, out):
        out[:, :-1] = x[:, :-1] * gain

    failed = check(kernel, f"dtype:{dtype}")
    assert failed.fault == "left unwritten"
    assert "3 of 24 elements of out, first at [0, 7]" in failed.reason


def test_nan_poison_shows_a_read_that_is_multiplied_by_zero(check):
    failed = check(lambda x, *, gain: x * gain + 0 * element(x, 24))
    assert failed.fault == "wrong NaN or inf"
    assert "look for a read outside an operand" in failed.reason


def test_large_poison_shows_a_read_whose_nan_is_swallowed(check):
    failed = check(lambda x, *, gain: np.fmax(x, element(x, 24)) * gain)
    assert failed.fault == "wrong values"
    assert "That was the second run" in failed.reason


def test_runs_must_agree_to_the_bit_unless_declared_otherwise(check):
    calls = count()

    def kernel(x, *, gain):
        return np.nextafter(x * gain, np.float32(9)) if next(calls) % 2 else x * gain

    assert check(kernel).fault == "not repeatable"
    declared = check(kernel, precision=kg.Precision(deterministic=False))
    assert (declared.status, declared.precision) == ("pass", "deterministic=False")


def test_a_second_run_is_judged_even_if_it_may_differ(check):
    calls = count()
    declared = kg.Precision(deterministic=False)
    assert check(lambda x, *, gain: x * gain + next(calls), precision=declared).status == "fail"


def test_a_plan_kept_for_a_shape_shows_within_one_case(check):
    plans = {}

    def kernel(x, *, gain):
        return as_strided(x, strides=plans.setdefault(x.shape, x.strides)) * gain

    assert check(kernel, "x:transposed").fault == "wrong values"


@pytest.mark.parametrize(("layout", "bits"), [("far31", 31), ("far32", 32)])
def test_far_layouts_show_an_offset_that_wraps(check, layout, bits):
    def wrapping(x, *, gain):
        starts = [row * x.strides[0] // x.itemsize % 2**bits for row in range(len(x))]
        return np.array([[element(x, at + c)[0] for c in range(8)] for at in starts]) * gain

    assert check(right, f"x:{layout}-out:{layout}").status == "pass"
    with np.errstate(all="ignore"):
        assert check(wrapping, f"x:{layout}").mismatch.where == "[2, all]"


def test_a_repeated_array_is_checked_to_its_last_row(check):
    def spoiled(x, *, gain):
        result = x * gain
        result[-1, -1] += 1
        return result

    assert check(right, "repeat:50").status == "pass"
    assert check(spoiled, "repeat:50").mismatch.index == (149, 7)


def test_the_copies_on_each_side_of_a_wrapped_offset_are_checked():
    copies = sampled_copies(5000, 1021 * 1024, 2)
    holders = {offset // (1021 * 1024) for offset in (2**30, 2**31, 2**32)}
    assert holders | {0, 4999} <= set(copies)


def test_a_guard_page_shows_a_read_whose_value_is_discarded(toy, tmp_path):
    plugin = tmp_path / "peeking.py"
    plugin.write_text(
        "import ctypes, kernelgauge as kg\n"
        "@kg.Backend('peeking').kernel('toy')\n"
        "def kernel(x, *, gain):\n"
        "    ctypes.string_at(x.ctypes.data, x.nbytes + 4)\n"
        "    return x * gain\n"
    )
    registry.load_plugin(str(plugin))
    statuses = {}
    for tier in ("quick", "full"):
        with Checker(Settings(plugins=(str(TOY), str(plugin)), tier=tier)) as checker:
            last = checker.check(toy, toy.parse(""), "peeking")
            statuses[tier] = last.status
    assert statuses == {"quick": "pass", "full": "crash"}
    assert last.rerun.endswith("--guard-pages")
