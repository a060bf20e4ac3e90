"""Comparing a kernel's output with the reference's value and bound."""

import math
from dataclasses import dataclass

import numpy as np

from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import FLOATS, Array, wide
from kernelgauge.references.precision import BeyondPrecision, Precision
from kernelgauge.reports.results import UNBOUNDED_RATIO, Mismatch

_PICTURE_ROWS, _PICTURE_COLUMNS = 16, 32


@dataclass(frozen=True)
class Judgement:
    """ratio: the worst error over its bound. says_nothing: all zeros would have passed as well."""

    ratio: float
    mismatch: Mismatch | None
    says_nothing: bool


def judge(name: str, stored: Array, expected: Expected, precision: Precision) -> Judgement:
    """Raises `BeyondPrecision` if no finite bound follows from what the kernel declared."""
    with np.errstate(all="ignore"):
        got = wide(expected.decode(stored) if expected.decode else stored)
        value, bound = expected.value, expected.bound(precision)
        if got.shape != value.shape:
            raise ValueError(f"the reference's {name} has shape {value.shape}, not {got.shape}")
        finite = np.isfinite(value)
        if not finite.all():
            # Nothing is near NaN or inf. And one NaN ratio would hide all the others from max().
            bound = np.where(finite, bound, 0.0)
        if not (np.isfinite(bound) & (bound >= 0)).all():
            raise BeyondPrecision(f"the bound of {name} is not finite")
        if precision.finite_only and not finite.all():
            raise BeyondPrecision("the result holds NaN or inf, which the kernel does not handle")
        ratios = _ratios(got, value, bound, expected.dtype)
        if expected.alternative is not None:
            ratios = np.minimum(ratios, _ratios(got, expected.alternative, bound, expected.dtype))
        if expected.signed_zero and precision.math != "wgsl":  # WGSL may ignore the sign of zero
            flipped = (value == 0) & (got == 0) & (np.signbit(got) != np.signbit(value))
            ratios = np.where(flipped, np.inf, ratios)
        ratio = float(ratios.max(initial=0.0))
        says_nothing = bool((np.abs(value) <= bound).all() and value.any())
    mismatch = _mismatch(name, got, value, bound, ratios) if ratio > 1 else None
    return Judgement(min(ratio, UNBOUNDED_RATIO), mismatch, says_nothing)


def _ratios(got: Array, value: Array, bound: Array, dtype: str | None) -> Array:
    error = np.abs(got - value)
    if not np.isfinite(error).all():
        if dtype in FLOATS:
            # Infinity stands for everything from the first value past the format's largest.
            short = np.maximum(FLOATS[dtype].past_largest - np.sign(got) * value, 0.0)
            error = np.where(np.isinf(got) & np.isfinite(value), short, error)
        same = (got == value) | (np.isnan(got) & np.isnan(value))
        error = np.where(same, 0.0, np.where(np.isnan(error), np.inf, error))
        bound = np.where(np.isfinite(value), bound, 0.0)
    return np.where(error == 0, 0.0, error / bound)


def _mismatch(name: str, got: Array, value: Array, bound: Array, ratios: Array) -> Mismatch:
    wrong = ratios > 1
    index = np.unravel_index(ratios.argmax(), ratios.shape)
    limit = float(bound[index])
    return Mismatch(
        output=name,
        shape=got.shape,
        index=tuple(int(at) for at in index),
        got=f"{got[index]:.9g}",
        expected=f"{value[index]:.9g}",
        bound=limit if math.isfinite(limit) else 0.0,
        wrong=int(np.count_nonzero(wrong)),
        total=wrong.size,
        where=_extent(wrong),
        picture=_picture(wrong),
    )


def _extent(wrong: Array) -> str:
    """The wrong elements' positions on each axis, as in `[all, 2, 64..71]`."""
    parts = []
    for axis, size in enumerate(wrong.shape):
        hit = np.flatnonzero(wrong.any(tuple(set(range(wrong.ndim)) - {axis})))
        if hit.size == size > 1:
            parts.append("all")
        elif hit.size <= 2:
            parts.append(" and ".join(map(str, hit)))
        else:
            dense = hit[-1] - hit[0] + 1 == hit.size
            parts.append(f"{'' if dense else f'{hit.size} of '}{hit[0]}..{hit[-1]}")
    return f"[{', '.join(parts)}]"


def _picture(wrong: Array) -> tuple[str, ...]:
    share = wrong.reshape(-1, wrong.shape[-1] if wrong.ndim else 1).astype(np.float32)
    for axis, most in enumerate((_PICTURE_ROWS, _PICTURE_COLUMNS)):
        size = share.shape[axis]
        starts = np.arange(min(size, most)) * size // min(size, most)
        widths = np.expand_dims(np.diff(starts, append=size), 1 - axis)
        share = np.add.reduceat(share, starts, axis) / widths
    return tuple("".join(map(str, row)) for row in np.ceil(share * 9).clip(0, 9).astype(int))


def explain(mismatch: Mismatch) -> str:
    return (
        f"{mismatch.output}{list(mismatch.index)} is {mismatch.got}, expected {mismatch.expected} "
        f"within {mismatch.bound:.3g}; {mismatch.wrong} of {mismatch.total} wrong, "
        f"at {mismatch.where}"
    )
