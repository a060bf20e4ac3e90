"""Plain NumPy, computing in f32."""

from typing import Any

import numpy as np

import kernelgauge as kg

backend = kg.Backend("numpy", arrays="numpy", package=__name__)


def f32(array: Any) -> kg.Array:
    return np.asarray(array, np.float32)
