import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgauge.wgsl import Array, merge_axes
from kernelgauge.wgsl.array import contiguous_strides

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def indices(array):
    """Where each element lies in the buffer."""
    return array.offset + np.tensordot(array.strides, np.indices(array.shape), 1)


@st.composite
def views(draw, shape):
    order = draw(st.permutations(range(len(shape))) | st.just(list(range(len(shape)))))
    gaps = [draw(st.sampled_from([0, 0, 0, 1])) for _ in shape]
    strides = contiguous_strides([shape[axis] + gaps[axis] for axis in order])
    strides = tuple(strides[order.index(axis)] for axis in range(len(shape)))
    return Array(None, "f16", shape, strides, draw(st.sampled_from([0, 1, 4, 8])))


shapes = st.lists(st.sampled_from([1, 2, 3, 4, 8]), min_size=1, max_size=4).map(tuple)


@seeded
@given(shapes.flatmap(lambda shape: st.tuples(views(shape), views(shape))), st.booleans())
def test_merging_axes_keeps_the_elements_in_order(arrays, keep_last):
    merged = merge_axes(*arrays, keep_last=keep_last)
    assert merged[0].shape == merged[1].shape
    assert not keep_last or merged[0].shape[-1] == arrays[0].shape[-1]
    for before, after in zip(arrays, merged, strict=True):
        assert indices(after).ravel().tolist() == indices(before).ravel().tolist()


def test_contiguous_axes_merge_into_one():
    (merged,) = merge_axes(Array(None, "f32", (2, 1, 3, 5), (15, 99, 5, 1)))
    assert (merged.shape, merged.strides) == ((30,), (1,))


@seeded
@given(shapes.flatmap(views))
def test_views_agree_with_numpy(array):
    places = indices(array)
    assert array.span == places.max() - places.min() + 1
    assert np.array_equal(indices(array.sliced(-1, 1, None, 2)), places[..., 1::2])
    assert np.array_equal(indices(array.permuted(*reversed(range(array.ndim)))), places.T)
    shape = (2, *(3 if size == 1 else size for size in array.shape))
    assert np.array_equal(indices(array.broadcast_to(shape)), np.broadcast_to(places, shape))


@seeded
@given(shapes.flatmap(views))
def test_aligned_means_whole_aligned_runs(array):
    places = indices(array)
    runs = places.reshape(-1, 4) if array.shape[-1] % 4 == 0 else None
    whole = runs is not None and (runs == runs[:, :1] // 4 * 4 + np.arange(4)).all()
    assert array.is_aligned(4) == whole


def test_impossible_views_name_the_shapes():
    array = Array(None, "f32", (2, 3), (3, 1))
    with pytest.raises(ValueError, match=r"\(2, 3\) does not broadcast to \(2, 4\)"):
        array.broadcast_to((2, 4))
    with pytest.raises(ValueError, match="more than 1 axes"):
        array.padded(1)
    with pytest.raises(ValueError, match="shapes differ"):
        merge_axes(array, array.transposed())
