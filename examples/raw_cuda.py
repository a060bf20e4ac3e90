"""A kernel in a .cu file, compiled by NVRTC. It needs an NVIDIA GPU.

kernelgauge run --plugin examples/raw_cuda.py --backend example-cuda
"""

from pathlib import Path
from typing import Any

import kernelgauge as kg
from kernelgauge import cuda

backend = kg.Backend("example-cuda", arrays="cupy")
module = cuda.Module(Path(__file__).with_suffix(".cu"))
THREADS = 256


@backend.kernel("rope", dtypes=["f32", "f16", "bf16"])
def rope(x: Any, cos: Any, sin: Any, *, interleaved: bool, out: Any) -> None:
    batch, heads, tokens, size = x.shape
    blocks = cuda.ceil_div(batch * heads * tokens * cuda.ceil_div(size, 2), THREADS)
    module.launch(cuda.instance("rope", x.dtype), blocks, THREADS, x, cos, sin, out, interleaved)
