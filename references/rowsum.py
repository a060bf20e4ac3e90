"""The sum of each row."""

import numpy as np

from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.sums import product, total


def rowsum(x: Array) -> Expected:
    """The sum over the last axis, in f32. A row with no elements sums to zero."""
    if dtype_name(x.dtype) == "f32":
        return rounded(total(x), "f32")
    # Narrow rows may be summed on tensor cores, as a product with ones, and those truncate.
    return rounded(product(x, np.ones((x.shape[-1], 1)), tensor_cores=True)[..., 0], "f32")
