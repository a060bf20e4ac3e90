"""The global gradient norm. NumPy sums a dense array pairwise, so no sum is long."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("grad_norm", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def grad_norm(grads: list[kg.Array], *, out: kg.Array) -> None:
    out[...] = np.sqrt(np.sum([np.square(f32(grad)).sum() for grad in grads]))
