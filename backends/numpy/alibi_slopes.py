"""ALiBi's slopes, as powers of two ratios."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("alibi_slopes")
def alibi_slopes(*, heads: int, max_bias: float, out: kg.Array) -> None:
    whole = 1 << (heads.bit_length() - 1)
    out[:whole] = f32(2 ** (-max_bias / whole)) ** f32(np.arange(whole) + 1)
    out[whole:] = f32(2 ** (-max_bias / whole / 2)) ** f32(2 * np.arange(heads - whole) + 1)
