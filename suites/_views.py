"""A few layout cases for the dtypes that an op's larger layout matrices leave out."""

from collections.abc import Sequence
from typing import Any

import kernelgauge as kg


def together(
    arrays: Sequence[str],
    dtypes: Sequence[str],
    layouts: Sequence[str] = ("padded", "step2", "offset1"),
    **axes: Any,
) -> kg.Matrix:
    """A kernel may list only one dtype. Rows must be whole vectors, or no fast path is taken."""
    columns: dict[Any, Any] = {tuple(arrays): [(layout,) * len(arrays) for layout in layouts]}
    return kg.Matrix("all arrays strided or misaligned", {**columns, "dtype": dtypes, **axes})
