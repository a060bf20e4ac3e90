"""Default attention picks a kernel that then refuses the stride of an axis of size 1."""

import torch
from torch.nn.functional import scaled_dot_product_attention as attention


def error(axis: int, stride: int) -> float:
    shape = [1 if each == axis else size for each, size in enumerate((2, 4, 16, 64))]
    x = torch.randn(shape, device="cuda")
    view = x.as_strided(shape, [stride if each == axis else x.stride(each) for each in range(4)])
    right = attention(x.double(), x.double(), x.double())
    return (attention(view, view, view) - right).abs().max().item()


torch.manual_seed(0)
present, controls = False, []
for axis, name in enumerate(("batch", "head", "token")):
    controls.append(error(axis, 7920))
    print(f"one {name}, stride 7920 (control): error {controls[-1]:.2g}")
    try:
        print(f"one {name}, stride 7919: error {error(axis, 7919):.2g}")
    except RuntimeError as refusal:
        print(f"one {name}, stride 7919: {str(refusal).splitlines()[0]}; right: as the control")
        if not any(words in str(refusal) for words in ("aligned", "no kernel found")):
            raise
        present = True
assert all(control < 1e-4 for control in controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
