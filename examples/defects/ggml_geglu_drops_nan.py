"""From a gate of -10 down, the f32 GEGLU writes zero without reading its second operand."""

import numpy as np
from _ggml import Context

g = Context()
control, seen = g.compute(g.geglu_split(g.tensor([-9.5, -10]), g.tensor([np.nan, np.nan])))
print(f"gelu(-9.5) * NaN (control): {control}; right: nan")
print(f"gelu(-10) * NaN: {seen}; right: nan")
assert np.isnan(control), "the control is wrong"
present = not np.isnan(seen)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
