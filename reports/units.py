"""Times and ratios as people read them."""


def duration(seconds: float) -> str:
    """Four significant digits, which is enough to show a change of 1%."""
    for unit, scale in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= scale:
            return f"{seconds / scale:.4g} {unit}"
    return f"{seconds / 1e-6:.4g} µs"


def percent(ratio: float) -> str:
    """A ratio as a signed change: 1.02 is +2.0%."""
    return f"{ratio - 1:+.1%}"
