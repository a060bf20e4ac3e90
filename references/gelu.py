"""The Gaussian error linear unit."""

from kernelgauge.references import activations
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import Array, dtype_name


def gelu(x: Array, *, approximate: bool) -> Expected:
    """`x * (1 + erf(x / sqrt(2))) / 2`, for each element.

    With `approximate`, the erf is replaced by `tanh(sqrt(2/pi) * (x + 0.044715 * x^3))`. At -inf
    the result may be 0 or NaN.
    """
    result = activations.gelu(x, approximate)
    other = activations.nan_at_minus_infinity(x, result)
    return Expected(result, dtype_name(x.dtype), alternative=other)
