"""Attention faults when q, k and v start one element into their storage.

A fault ruins the process, so the first one ends the script. To try one kernel alone, name it:
default, flash, efficient or cudnn.
"""

import sys
from contextlib import nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention

KERNELS = {
    "default": (None, torch.float32),
    "flash": (SDPBackend.FLASH_ATTENTION, torch.float16),
    "efficient": (SDPBackend.EFFICIENT_ATTENTION, torch.float16),
    "cudnn": (SDPBackend.CUDNN_ATTENTION, torch.float16),
}


def error(name: str, offset: int) -> float:
    backend, dtype = KERNELS[name]
    stores = [torch.randn(offset + 6 * 4 * 64 * 64, dtype=dtype, device="cuda") for _ in "qkv"]
    q, k, v = (store[offset:].view(6, 4, 64, 64) for store in stores)
    right = attention(*(x.cpu().double() for x in (q, k, v)))
    with nullcontext() if backend is None else sdpa_kernel(backend):
        return (attention(q, k, v).cpu() - right).abs().max().item()


torch.manual_seed(0)
present = False
for name in sys.argv[1:] or KERNELS:
    control = error(name, 0)
    print(f"{name}, offset 0 (control): error {control:.2g}", flush=True)
    assert control < 0.01, "the control is wrong"
    try:
        seen = error(name, 1)
    except RuntimeError as fault:
        print(f"{name}, offset 1: {str(fault).splitlines()[0]}; right: as the control")
        if "misaligned address" in str(fault):
            present = True
            break
        if "No available kernel" not in str(fault):
            raise
    else:
        print(f"{name}, offset 1: error {seen:.2g}")
        present |= not seen < 0.1
print("defect:", "present" if present else "gone")
raise SystemExit(present)
