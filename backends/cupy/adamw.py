"""One AdamW step. The kernel is in adamw.cu."""

from pathlib import Path
from typing import Any

import numpy as np

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_team
from kernelgauge.backends.cupy.grad_norm import in_memory_order

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))
_THREADS = 256


@backend.kernel("adamw", dtypes=["f32", "f16", "bf16"], precision=kg.Precision(math="fast"))
def adamw(
    param: Any,
    grad: Any,
    m: Any,
    v: Any,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> None:
    arrays = in_memory_order(param, grad, m, v)
    width = row_team.vector_width(*arrays)
    rates = [beta1, 1 - beta1, beta2, 1 - beta2, 1 - lr * weight_decay]
    update = [lr / (1 - beta1**step), (1 - beta2**step) ** -0.5, eps]
    coefficients = np.array(rates + update, np.float32).tobytes()
    blocks = cuda.ceil_div(param.size, width * _THREADS)
    name = cuda.instance("adamw", param.dtype, width)
    _MODULE.launch(name, blocks, _THREADS, *arrays, coefficients)
