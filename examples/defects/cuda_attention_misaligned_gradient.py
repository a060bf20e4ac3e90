"""Attention's backward pass faults when dy starts one element into its storage.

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
    q, k, v = (torch.randn(2, 2, 64, 64, dtype=dtype, device="cuda") for _ in "qkv")
    dy = torch.randn(offset + q.numel(), dtype=dtype, device="cuda")[offset:].view_as(q)
    wide = [x.cpu().double().requires_grad_() for x in (q, k, v)]
    right = torch.autograd.grad(attention(*wide), wide, dy.cpu().double())
    narrow = [x.requires_grad_() for x in (q, k, v)]
    with nullcontext() if backend is None else sdpa_kernel(backend):
        seen = torch.autograd.grad(attention(*narrow), narrow, dy)
    return (torch.stack(seen).cpu() - torch.stack(right)).abs().max().item()


torch.manual_seed(0)
present = False
for name in sys.argv[1:] or KERNELS:
    control = error(name, 0)
    print(f"{name}, dy at offset 0 (control): error {control:.2g}", flush=True)
    assert control < 0.02, "the control is wrong"
    try:
        seen = error(name, 1)
    except RuntimeError as fault:
        print(f"{name}, dy at offset 1: {str(fault).splitlines()[0]}; right: as the control")
        if present := "aligned" in str(fault):
            break
        raise
    print(f"{name}, dy at offset 1: error {seen:.2g}")
    present |= not seen < 0.1
print("defect:", "present" if present else "gone")
raise SystemExit(present)
