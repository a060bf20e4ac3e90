"""A kernel checked from your own pytest suite, with one test for each case.

pytest examples/test_own_kernel.py --kg-out kernelgauge-results
"""

import numpy as np

import kernelgauge as kg

backend = kg.Backend("example-pytest", arrays="numpy")


@backend.kernel("matmul", dtypes=["f32"])
@np.errstate(all="ignore")
def matmul(a: kg.Array, b: kg.Array) -> kg.Array:
    return np.matmul(a, b)


test_matmul = kg.checks(backend)
