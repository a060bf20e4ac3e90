"""MUL_MAT_ID with block weights quantizes the activations to q8, which loses a NaN."""

import numpy as np
from _ggml import F16, Q4_0, Context

g = Context()
expert, ids = g.tensor(np.ones(32)), g.tensor(np.zeros((32, 1)), "int32")
tokens = g.tensor(np.where(np.eye(32), np.nan, 1)[:, None])  # each has its NaN in another place
control, seen = (
    np.isfinite(g.compute(g.mul_mat_id(g.cast(expert, kind), tokens, ids))).sum()
    for kind in (F16, Q4_0)
)
print(f"32 tokens that each hold a NaN, an f16 expert (control): {control} finite; right: 0")
print(f"32 tokens that each hold a NaN, a q4_0 expert: {seen} finite; right: 0")
assert control == 0, "the control is wrong"
present = bool(seen)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
