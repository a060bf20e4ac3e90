"""cuDNN attention faults when an additive mask starts one element into its storage."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention


def error(offset: int) -> float:
    q, k, v = (torch.randn(2, 2, n, 64, device="cuda").half() for n in (24, 48, 48))
    mask = torch.randn(offset + 2 * 2 * 24 * 48, device="cuda").half()[offset:].view(2, 2, 24, 48)
    right = attention(*(x.cpu().double() for x in (q, k, v, mask)))
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return (attention(q, k, v, mask).cpu() - right).abs().max().item()


torch.manual_seed(0)
control = error(0)
print(f"mask at offset 0 (control): error {control:.2g}", flush=True)
assert control < 0.02, "the control is wrong"
try:
    seen = error(1)
    print(f"mask at offset 1: error {seen:.2g}")
    present = not seen < 0.1
except RuntimeError as fault:
    print(f"mask at offset 1: {str(fault).splitlines()[0]}; right: as the control")
    if not (present := "misaligned address" in str(fault)):
        raise
print("defect:", "present" if present else "gone")
raise SystemExit(present)
