"""The nvfp4 quantizer turns every scale from 248 up into 448, though e4m3 has values between."""

from _ggml import F32, NVFP4, Context

g = Context()
control, seen = (g.compute(g.cast(g.cast(g.tensor([x] * 64), NVFP4), F32))[0] for x in (960, 1920))
print(f"a block of 960 = 6 * 160 (control) comes back as {control}; right: 960")
print(f"a block of 1920 = 6 * 320 comes back as {seen}; right: 1920")
assert control == 960, "the control is wrong"
present = bool(seen != 1920)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
