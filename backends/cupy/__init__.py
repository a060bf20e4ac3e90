"""The `cupy` backend: our own CUDA C++, compiled by NVRTC and run on CuPy's arrays."""

import kernelgauge as kg

backend = kg.Backend("cupy", arrays="cupy", device="cuda", package=__name__)
