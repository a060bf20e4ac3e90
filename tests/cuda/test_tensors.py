import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgauge import cuda

quick = settings(max_examples=150, derandomize=True, deadline=None)
shapes = st.lists(st.integers(1, 4), max_size=4).map(tuple)


def addresses(tensor):
    indices = np.indices(tensor.shape)
    offsets = sum(index * step for index, step in zip(indices, tensor.strides, strict=True))
    return np.broadcast_to(tensor.address + offsets * tensor.itemsize, tensor.shape)


@st.composite
def tensors(draw, shape=None):
    shape = draw(shapes) if shape is None else shape
    dense = [int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    strides = [draw(st.sampled_from([step, step, step, 0, 1, 8, 12])) for step in dense]
    return cuda.Tensor(draw(st.sampled_from([256, 258, 264])), "f16", shape, tuple(strides))


@quick
@given(st.data(), shapes, st.integers(0, 1))
def test_merging_keeps_every_element_in_order(data, shape, keep):
    keep = min(keep, len(shape))
    originals = [data.draw(tensors(shape)) for _ in range(2)]
    merged = cuda.merge_axes(*originals, keep=keep)
    assert merged[0].shape == merged[1].shape
    assert merged[0].shape[merged[0].ndim - keep :] == shape[len(shape) - keep :]
    for before, after in zip(originals, merged, strict=True):
        assert addresses(before).ravel().tolist() == addresses(after).ravel().tolist()


def test_contiguous_axes_become_one_whatever_the_stride_of_a_size_1_axis():
    (merged,) = cuda.merge_axes(cuda.Tensor(0, "f32", (2, 1, 3, 4), (12, 999, 4, 1)))
    assert (merged.shape, merged.strides) == ((24,), (1,))


@quick
@given(tensors())
def test_alignment_means_dense_rows_that_all_start_aligned(tensor):
    rows = addresses(tensor).reshape(-1, tensor.shape[-1] if tensor.ndim else 1)
    expected = (rows[:, 0] % 16 == 0).all() and (np.diff(rows) == 2).all()
    assert tensor.is_aligned() == expected


@quick
@given(tensors(), st.randoms(use_true_random=False))
def test_views_agree_with_numpy(tensor, random):
    whole = addresses(tensor)
    wide = (2, *(3 if size == 1 else size for size in tensor.shape))
    assert np.array_equal(addresses(tensor.broadcast_to(wide)), np.broadcast_to(whole, wide))
    order = random.sample(range(tensor.ndim), tensor.ndim)
    assert np.array_equal(addresses(tensor.permute(*order)), whole.transpose(order))
    padded = tensor.padded()
    assert np.array_equal(addresses(padded.transposed()), addresses(padded).mT)
    tail = padded.narrow(-1, 1, padded.shape[-1] - 1)
    assert np.array_equal(addresses(tail), addresses(padded)[..., 1:])


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda t: t.broadcast_to((2, 4)), "does not broadcast"),
        (lambda t: t.broadcast_to((3,)), "does not broadcast"),
        (lambda t: t.permute(0, 0), "not an order"),
        (lambda t: t.narrow(1, 2, 2), "outside axis 1"),
        (lambda t: cuda.merge_axes(t, t.transposed()), "cannot merge"),
    ],
)
def test_an_impossible_view_is_refused(misuse, message):
    with pytest.raises(ValueError, match=message):
        misuse(cuda.Tensor(0, "f32", (2, 3), (3, 1)))


def test_next_power_of_two():
    assert [cuda.next_power_of_two(n) for n in (0, 1, 2, 3, 32, 33)] == [1, 1, 2, 4, 32, 64]
