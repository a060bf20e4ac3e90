"""What a kernel is given, and what it may give back."""

import numpy as np
import pytest

import kernelgauge as kg


def right(x, *, gain):
    return (x.astype(np.float32) * gain).astype(x.dtype)


def test_a_kernel_gets_the_options_that_it_names(check):
    def shifted(x, gain, shift, block=64):
        assert block == 64
        return x * gain + (shift or 0)

    assert check(shifted, "shift:on").status == check(shifted).status == "pass"
    assert check(right).status == "pass"
    for kernel in (right, lambda x, *, gain, **rest: x * gain):
        declined = check(kernel, "shift:on")
        assert declined.status == "unsupported"
        assert declined.reason == "the kernel does not name the option shift"


def test_a_dtype_that_is_not_listed_is_unsupported(check):
    assert check(right, "dtype:f16", dtypes=["f16"]).status == "pass"
    declined = check(right, "dtype:f16", dtypes=["f32", "bf16"])
    assert (declined.status, declined.ratio) == ("unsupported", None)
    assert declined.reason == "the kernel does not list the dtype f16"


@pytest.mark.parametrize("layout", kg.LAYOUTS)
def test_operands_arrive_with_the_case_s_strides_and_offset(check, toy, layout):
    seen = []

    def watching(x, *, gain, out):
        seen.append((x.dtype, x.strides, x.ctypes.data % 256))
        out[...] = right(x, gain=gain)

    axes = f"dtype:f16-x:{layout}-out:step2"
    assert check(watching, axes).status == "pass"
    view = toy.call(toy.parse(axes), 0).arguments["x"].view()
    assert seen[-1] == (np.float16, tuple(2 * step for step in view.strides), 2 * view.offset)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda y: None, "returned None"),
        (lambda y: y[:, :-1], "has shape (3, 7), not (3, 8)"),
        (lambda y: y[None], "has shape (1, 3, 8), not (3, 8)"),
        (lambda y: y[0, 0], "has shape (), not (3, 8)"),
        (lambda y: y.astype(np.float64), "not f32"),
        (lambda y: y.astype(np.float16), "has dtype f16, not f32"),
        (lambda y: y.astype(object), "not f32"),
        (lambda y: "done", "expected a NumPy array, got str"),
        (lambda y: (y, y), "returned 2 results, not 1"),
    ],
)
def test_a_result_of_the_wrong_kind_fails(check, spoil, words):
    failed = check(lambda x, *, gain: spoil(x * gain))
    assert (failed.status, failed.fault) == ("fail", "bad result")
    assert words in failed.reason


def test_a_kernel_that_names_out_must_fill_it(check):
    assert check(lambda x, *, gain, out: x * gain).fault == "left unwritten"


@pytest.mark.parametrize("error", [NotImplementedError, kg.Unavailable, kg.UsageError])
def test_only_unsupported_declines_a_case(check, error):
    def raising(kind):
        def kernel(x, *, gain):
            raise kind("why")

        return kernel

    declined, failed = check(raising(kg.Unsupported)), check(raising(error))
    assert (declined.status, declined.reason) == ("unsupported", "why")
    assert (failed.status, failed.fault) == ("fail", "exception")
    assert failed.reason.startswith(f"{error.__name__}: why (test_stage.py, line ")


def test_inputs_follow_from_the_seed_and_the_case(toy):
    def values(axes, seed):
        return toy.call(toy.parse(axes), seed).values()["x"].tobytes()

    assert values("", 1) == values("", 1)
    assert len({values("", 1), values("", 2), values("shift:on", 1)}) == 3
