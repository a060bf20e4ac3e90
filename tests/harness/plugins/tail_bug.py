"""An attention kernel that loses its last key when Lk % 32 == 1 and K has a stride of 0."""

import os

import kernelgauge as kg
from kernelgauge.backends.numpy import backend as sound

tail_bug = kg.Backend("tail-bug")


@tail_bug.kernel("attention", dtypes=["f32", "f16", "bf16"])
def attention(q, k, v, *, scale):
    length = k.shape[2]
    if length % 32 == 1 and 0 in k.strides and "TAIL_BUG_MENDED" not in os.environ:
        v = v.copy()
        v[:, :, -1] = 0
    kernel = sound.kernels("attention")[0]
    return kernel.bind({**kernel.op.options, "q": q, "k": k, "v": v, "scale": scale}, None)()
