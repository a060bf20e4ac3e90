"""Root-mean-square normalization."""

from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.normalization import by_root_mean_square


def rms_norm(x: Array, weight: Array, *, eps: float) -> Expected:
    """`x / sqrt(mean(x^2) + eps) * weight` over the last axis. `weight` is `[C]`, in x's dtype."""
    return rounded(by_root_mean_square(x, eps).rows * weight, dtype_name(x.dtype))
