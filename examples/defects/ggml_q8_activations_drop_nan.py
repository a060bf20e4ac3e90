"""MUL_MAT with block weights quantizes the activations to q8, which loses a NaN."""

import numpy as np
from _ggml import F16, Q4_0, Context

g = Context()
weights = g.tensor(np.ones(32))
tokens = g.tensor(np.where(np.eye(32), np.nan, 1))  # each has its NaN in another place
control, seen = (
    np.isfinite(g.compute(g.mul_mat(g.cast(weights, kind), tokens))).sum() for kind in (F16, Q4_0)
)
print(f"32 tokens that each hold a NaN, f16 weights (control): {control} finite; right: 0")
print(f"32 tokens that each hold a NaN, q4_0 weights: {seen} finite; right: 0")
assert control == 0, "the control is wrong"
present = bool(seen)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
