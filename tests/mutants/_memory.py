"""Doing from NumPy what a kernel with a raw pointer can do."""

import numpy as np
from numpy.lib.stride_tricks import as_strided


def f32(array):
    return np.asarray(array, np.float32)


def as_if(array, *, shape=None, strides=None):
    """The same base address with another shape, or other strides in elements."""
    steps = None if strides is None else [step * array.itemsize for step in strides]
    words = array.view(f"u{array.itemsize}")
    return as_strided(words, shape or array.shape, steps or array.strides).view(array.dtype)


def dense(array):
    """What a kernel reads if it takes the array to be contiguous."""
    return as_if(array, strides=[int(np.prod(array.shape[i + 1 :])) for i in range(array.ndim)])


def overrun(array, multiple, axis=-1):
    """The array with one axis run on to a whole number of tiles."""
    shape = list(array.shape)
    shape[axis] += -shape[axis] % multiple
    return as_if(array, shape=tuple(shape))


def wrapped(array, bits):
    """What a kernel reads if its offset along axis 0 wraps at 2^bits elements."""
    step = array.strides[0] // array.itemsize
    if step * (len(array) - 1) < 1 << bits:
        return array
    inner = [stride // array.itemsize for stride in array.strides[1:]]
    rows = [
        as_if(array, shape=(2, *array.shape[1:]), strides=[row * step % (1 << bits), *inner])[1]
        for row in range(len(array))
    ]
    return np.stack(rows)


def truncated(values, dtype):
    """f32 values narrowed toward zero, not to nearest."""
    nearest = values.astype(dtype)
    words = nearest.view(f"u{nearest.itemsize}")
    return np.where(np.abs(f32(nearest)) > np.abs(values), words - 1, words).view(dtype)


def aligned_down(array):
    """A dense array of whole vectors, as 16-byte loads see it if they drop low address bits."""
    if not array.flags.c_contiguous or array.shape[-1] * array.itemsize % 16:
        return array
    return np.roll(array, array.ctypes.data % 16 // array.itemsize)
