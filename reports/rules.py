"""Finding the few statements that tell failing cases from passing ones.

A rule is worth the bits that it saves in writing down which cases failed, less the bits that it
takes to write the rule (minimum description length). Chance patterns are worth less than nothing.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kernelgauge.reports.results import AxisValue
from kernelgauge.reports.terms import Flags, axes_of

_MOST_TERMS = 4
_BEAM = 3


@dataclass(frozen=True)
class Rule:
    """Statements that all hold for the cases in `selects`."""

    terms: tuple[int, ...]
    selects: Flags
    worth: float


def _bits(failed: ArrayLike, passed: ArrayLike) -> NDArray[np.float64]:
    """The length of a list of so many failures and passes, with their rate if both occur."""
    failed, passed = np.asarray(failed, float), np.asarray(passed, float)
    total = np.maximum(failed + passed, 1)
    entropy = sum(count * np.log2(total / np.maximum(count, 1)) for count in (failed, passed))
    return np.where((failed > 0) & (passed > 0), entropy + np.log2(total) / 2 + 1, 0.0)


def _saving(
    failed: ArrayLike, passed: ArrayLike, all_failed: int, all_passed: int
) -> NDArray[np.float64]:
    """Bits saved by listing the selected cases apart, if they fail more often than the rest."""
    failed, passed = np.asarray(failed), np.asarray(passed)
    apart = _bits(failed, passed) + _bits(all_failed - failed, all_passed - passed)
    together = _bits(all_failed, all_passed)
    return np.where(failed * all_passed > passed * all_failed, together - apart, -np.inf)


class Evidence:
    """The cases that one kernel ran, and which of them passed."""

    def __init__(self, cases: Sequence[Mapping[str, AxisValue]], passing: Flags) -> None:
        self.passing = passing
        self._axes = axes_of(cases, ~passing)
        self._terms = [(axis, row) for axis in self._axes for row in range(len(axis.texts))]
        choice = math.log2(max(len(self._axes), 1))
        self._costs = np.array([axis.costs[row] + choice for axis, row in self._terms])

    def describe(self, rule: Rule) -> str:
        terms = (self._terms[term] for term in rule.terms)
        return " and ".join(axis.texts[row] for axis, row in terms)

    def best_rule(self, failing: Flags, *, whole: bool = False) -> Rule:
        """The worthiest rule, perhaps of no terms. With `whole`, it selects all of `failing`."""
        # A rule must win by a margin: in a long list, a few failures always share something.
        margin = math.log2(len(failing)) / 2
        best = Rule((), np.ones_like(failing), margin)
        beam = [best] if self._terms and self.passing.any() else []
        for _ in range(_MOST_TERMS):
            longer = {
                rule.terms: rule
                for shorter in beam
                for rule in self._extensions(shorter, failing, whole)
            }
            ranked = sorted(longer.values(), key=lambda rule: -rule.worth)[:_BEAM]
            if ranked and ranked[0].worth > best.worth:
                best = ranked[0]
            beam = [rule for rule in ranked if (rule.selects & self.passing).any()]
        return self._pruned(best, failing)

    def _counts(self, cases: Flags) -> NDArray[np.int64]:
        """For each statement, for how many of `cases` it holds."""
        chosen = np.flatnonzero(cases)
        counts = []
        for axis in self._axes:
            by_value = np.bincount(axis.codes[chosen], minlength=axis.holds.shape[1])
            counts.append(np.einsum("sv,v->s", axis.holds, by_value))
        return np.concatenate(counts)

    def _extensions(self, rule: Rule, failing: Flags, whole: bool) -> Iterator[Rule]:
        passing = rule.selects & self.passing
        failed, passed = self._counts(rule.selects & failing), self._counts(passing)
        worth = _saving(failed, passed, int(failing.sum()), int(self.passing.sum())) - self._costs
        worth[passed == passing.sum()] = -np.inf
        if whole:
            worth[failed < failing.sum()] = -np.inf
        for term in np.argsort(-worth, kind="stable")[:_BEAM]:
            if np.isfinite(worth[term]):
                yield self._rule(tuple(sorted((*rule.terms, int(term)))), failing)

    def _rule(self, terms: tuple[int, ...], failing: Flags) -> Rule:
        selects = np.ones_like(failing)
        for axis, row in (self._terms[term] for term in terms):
            selects &= axis.holds[row][axis.codes]
        failed, passed = (selects & failing).sum(), (selects & self.passing).sum()
        saving = _saving(failed, passed, int(failing.sum()), int(self.passing.sum()))
        return Rule(terms, selects, float(saving - self._costs[list(terms)].sum()))

    def _pruned(self, rule: Rule, failing: Flags) -> Rule:
        """Drops terms that later ones made needless, as `n % 32 == 1` does `n % 2 != 0`."""
        for term in rule.terms:
            shorter = self._rule(tuple(kept for kept in rule.terms if kept != term), failing)
            if shorter.worth >= rule.worth:
                rule = shorter
        return rule
