"""The nvfp4 quantizer never rounds a subnormal scale up to 2^-6, the smallest normal one."""

from _ggml import F32, NVFP4, Context

RIGHT = 6 * 2**-6

g = Context()
control, seen = (
    g.compute(g.cast(g.cast(g.tensor([x] * 64), NVFP4), F32))[0] for x in (0.0939, 0.0936)
)
print(f"a block of 0.0939 (control) comes back as {control:.5f}; right: {RIGHT}")
print(f"a block of 0.0936 comes back as {seen:.5f}; right: {RIGHT}")
assert control == RIGHT, "the control is wrong"
present = bool(seen != RIGHT)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
