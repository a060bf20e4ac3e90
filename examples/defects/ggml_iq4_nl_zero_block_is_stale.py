"""For a block of zeros, the iq4_nl quantizer packs codes that it never set."""

from _ggml import IQ4_NL, Context


def encodings(value: float) -> set[str]:
    """The bytes of a block of this value, after each of two different blocks."""
    g = Context()
    rows = (g.tensor([*before, *[value] * 32]) for before in (range(32), range(32, 0, -1)))
    return {g.compute(g.cast(row, IQ4_NL), "uint8")[18:].tobytes().hex() for row in rows}


control, seen = encodings(1), encodings(0)
print(f"a block of ones (control) is encoded as {sorted(control)}; right: one way")
print(f"a block of zeros is encoded as {sorted(seen)}; right: one way")
assert len(control) == 1, "the control is wrong"
present = len(seen) > 1
print("defect:", "present" if present else "gone")
raise SystemExit(present)
