"""The usual ways of judging a kernel, which kernelgauge is scored beside."""

from functools import partial

import numpy as np

from kernelgauge.references.formats import DTYPES, FLOATS, wide


def allclose(tolerance, got, expected):
    return np.allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def nmse(limit, got, expected):
    finite = np.isfinite(expected)
    if not np.array_equal(got[~finite], expected[~finite], equal_nan=True):
        return False
    return np.square(got - expected)[finite].sum() <= limit * np.square(expected[finite]).sum()


TOLERANCES = {
    "allclose at 1e-2": partial(allclose, 1e-2),
    "allclose at 1e-3": partial(allclose, 1e-3),
    "NMSE at 5e-4": partial(nmse, 5e-4),
}


def comparable(stored, expected):
    """An output and its reference, which is cast to the output's dtype as a usual test would."""
    got, value = wide(expected.decode(stored) if expected.decode else stored), expected.value
    if expected.dtype in FLOATS:
        value = wide(np.asarray(value).astype(DTYPES[expected.dtype]))
    if expected.alternative is not None:
        got = np.where(np.isclose(got, expected.alternative, equal_nan=True), value, got)
    return got, np.broadcast_to(value, got.shape)
