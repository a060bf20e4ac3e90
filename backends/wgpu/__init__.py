"""kernelgauge's own WGSL kernels, run through wgpu."""

import kernelgauge as kg

backend = kg.Backend("wgpu", arrays="wgpu", device="gpu", package=__name__)

# What WGSL promises: the accuracy of its built-in functions, and that subnormals may be flushed.
PRECISION = kg.Precision(math="wgsl", flush_to_zero=True)
