"""The slope of each head's linear attention bias."""

import numpy as np

from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.powers import geometric


def alibi_slopes(*, heads: int, max_bias: float) -> Expected:
    """ALiBi's slopes, as f32 `[heads]`. The paper's `max_bias` is 8.

    With n the largest power of two up to `heads`, head h has `2^(-max_bias * (h + 1) / n)` if
    h < n, and else `2^(-max_bias * (2 * (h - n) + 1) / (2 * n))`.
    """
    whole = 1 << (heads.bit_length() - 1)
    head = np.arange(heads)
    exponent = -max_bias / np.where(head < whole, whole, 2 * whole)
    power = np.where(head < whole, head + 1, 2 * (head - whole) + 1)
    return rounded(geometric(2.0, exponent, power), "f32")
