"""The references of ops that move elements, against PyTorch in float64 with autograd."""

import numpy as np
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch.nn import functional

from kernelgauge.references.acc import acc
from kernelgauge.references.im2col import im2col
from kernelgauge.references.pad_reflect_1d import pad_reflect_1d
from kernelgauge.references.pad_reflect_1d_backward import pad_reflect_1d_backward

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def counting(*shape):
    return np.arange(1, 1 + np.prod(shape), dtype=np.float32).reshape(shape)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@quick
@given(sides=pairs(0, 9), spare=st.integers(1, 4))
def test_padding_and_its_gradient_match_autograd(sides, spare):
    left, right = sides
    x = counting(2, 3, max(sides) + spare)
    leaf = torch.tensor(x, dtype=torch.float64, requires_grad=True)
    y = functional.pad(leaf, sides, mode="reflect")
    dy = counting(*y.shape) ** 2
    y.backward(torch.tensor(dy))
    np.testing.assert_array_equal(pad_reflect_1d(x, left=left, right=right).value, y.detach())
    gradient = pad_reflect_1d_backward(dy, left=left, right=right)
    np.testing.assert_array_equal(gradient.value, leaf.grad)


@quick
@given(start=pairs(0, 3), step=pairs(1, 3), shape=pairs(0, 4))
def test_acc_adds_into_the_view_that_strides_describe(start, step, shape):
    x, y = counting(13, 14), -3 * counting(*shape)
    theirs = torch.tensor(x)
    view = theirs.as_strided(shape, (14 * step[0], step[1]), 14 * start[0] + start[1])
    view += torch.tensor(y)
    np.testing.assert_array_equal(acc(x, y, start=start, step=step).value, theirs)


@quick
@given(kernel=pairs(1, 4), stride=pairs(1, 3), padding=pairs(0, 3), dilation=pairs(1, 3))
def test_im2col_matches_unfold(kernel, stride, padding, dilation):
    x = counting(2, 3, 10, 11)
    ours = im2col(x, kernel=kernel, stride=stride, padding=padding, dilation=dilation)
    theirs = functional.unfold(torch.tensor(x), kernel, dilation, padding, stride)
    np.testing.assert_array_equal(ours.value, theirs)


@quick
@given(taps=st.integers(1, 4), stride=st.integers(1, 3), gaps=pairs(0, 3))
def test_im2col_of_a_sequence_makes_a_convolution_a_product(taps, stride, gaps):
    padding, dilation = gaps
    assume(dilation > 0)
    x, weight = counting(2, 3, 11), counting(5, 3, taps)
    columns = im2col(x, kernel=(taps,), stride=(stride,), padding=(padding,), dilation=(dilation,))
    theirs = functional.conv1d(
        torch.tensor(x), torch.tensor(weight), None, stride, padding, dilation
    )
    np.testing.assert_array_equal(weight.reshape(5, -1) @ columns.value, theirs)
