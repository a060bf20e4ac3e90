"""The FP4 kernel for a short side."""

import numpy as np
import pytest

from kernelgauge import cuda
from kernelgauge.backends.cupy.matmul_fp4 import matmul_fp4
from kernelgauge.references import fp4

pytestmark = pytest.mark.usefixtures("emulator")


@pytest.mark.parametrize("swizzled", [False, True])
def test_every_nvfp4_value_is_exact(swizzled):
    scales, codes = (each.reshape(-1, 1) for each in np.mgrid[:256, :16].astype(np.uint8))
    b = fp4.pack_pairs(codes * np.eye(1, 16, dtype=np.uint8))
    smallest = np.ones((1, 1), np.uint8)
    a, out = fp4.pack_pairs(np.ones((1, 16), np.uint8)), cuda.empty((1, len(b)))
    operands = a, b, *(fp4.swizzle(each) if swizzled else each for each in (smallest, scales))
    options = {"format": "nvfp4", "alpha": 2.0**10, "out_dtype": "f32", "swizzled": swizzled}
    matmul_fp4(*operands, **options, out=out)
    np.testing.assert_array_equal(out.T, fp4.E2M1[codes] * fp4.scale_values(scales, "nvfp4"))
