"""One AdamW step."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.flat_loads import count_loads, in_memory_order
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 256
WIDTH = 4  # elements in a load


@backend.kernel("adamw", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def adamw(
    param: wgsl.Array,
    grad: wgsl.Array,
    m: wgsl.Array,
    v: wgsl.Array,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> None:
    if param.size == 0:
        return
    param, grad, m, v = in_memory_order(param, grad, m, v)
    SHADER.dispatch(
        ceil_div(count_loads(param, WIDTH), THREADS),
        threads=THREADS,
        weights=param,
        grad=grad,
        m=m,
        v=v,
        beta1=float(beta1),
        rest1=1.0 - beta1,
        beta2=float(beta2),
        rest2=1.0 - beta2,
        kept=1.0 - lr * weight_decay,
        step_size=lr / (1 - beta1**step),
        inverse_root_correction=(1 - beta2**step) ** -0.5,
        eps=float(eps),
    )
