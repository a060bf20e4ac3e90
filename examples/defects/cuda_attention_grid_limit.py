"""Attention fails to launch with more than 65535 batches or heads."""

from contextlib import nullcontext, suppress
from itertools import product

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention

KERNELS = {
    "default": None,
    "flash": SDPBackend.FLASH_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
}


def error(name: str, batch: int, heads: int) -> float:
    q, k, v = (torch.randn(batch, heads, n, 8).half() for n in (1, 2, 2))
    right = attention(q.double(), k.double(), v.double())
    with nullcontext() if KERNELS[name] is None else sdpa_kernel(KERNELS[name]):
        out = attention(q.to("cuda"), k.to("cuda"), v.to("cuda"))
    return (out.cpu() - right).abs().max().item()


torch.manual_seed(0)
present, controls = False, []
for name, shape in product(KERNELS, ((65535, 1), (1, 65535))):
    controls.append(error(name, *shape))
    print(f"{name}, (batch, heads) {shape} (control): error {controls[-1]:.2g}")
for name, shape in product(KERNELS, ((65537, 1), (1, 65536))):
    try:
        print(f"{name}, (batch, heads) {shape}: error {error(name, *shape):.2g}")
    except RuntimeError as failure:
        print(f"{name}, (batch, heads) {shape}: {str(failure).splitlines()[0][:200]}")
        present |= not any(s in str(failure) for s in ("No available kernel", "out of memory"))
        with suppress(RuntimeError):  # the next launch may report the same error again
            torch.ones(1, device="cuda")
assert all(control < 0.01 for control in controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
