"""One metric on the same queries, before and after a change."""

from dataclasses import dataclass
from functools import cached_property
from math import floor, hypot, sqrt

import numpy as np

from sidecar.evaluation.statistics.intervals import CONFIDENCE, Estimate, estimate, t_quantile
from sidecar.model import Floats, Integers

RISK = 1 - CONFIDENCE
ROUNDING = 1e-12
"""A difference no larger than this comes from the order of a sum."""
LEAST_FREEDOM = 10
"""With this many, the bound for a single changed query is about Poisson's exact one."""


@dataclass(frozen=True)
class Difference:
    """Paired scores. For a share of hits, `hit_counts` has each side's number of hits for each query."""

    before: Floats
    after: Floats
    weights: Floats | None = None
    hit_counts: tuple[Integers, Integers] | None = None

    def __len__(self) -> int:
        return len(self.before)

    @cached_property
    def changes(self) -> Floats:
        """How each query's score moved. A share of no hits is no score, so it does not move."""
        changes = _without_rounding(self.after - self.before)
        return np.where(np.minimum(*self.hit_counts) > 0, changes, 0) if self.hit_counts else changes

    @cached_property
    def sample(self) -> Floats:
        """The values whose mean is the difference, which intervals and tests read."""
        before, after = self._sides
        return _without_rounding(after - before)

    @cached_property
    def _sides(self) -> tuple[Floats, Floats]:
        if self.hit_counts is None:
            return self.before, self.after
        before, after = self.hit_counts
        return _linearised(self.before, before, self.weights), _linearised(self.after, after, self.weights)

    @property
    def baseline(self) -> float:
        return float(np.average(self._sides[0], weights=self.weights))

    @property
    def candidate(self) -> float:
        return float(np.average(self._sides[1], weights=self.weights))

    @cached_property
    def change(self) -> Estimate:
        """The mean difference, with its two-sided interval."""
        return estimate(self.sample, self.weights)

    @property
    def wins(self) -> int:
        return int((self.changes > 0).sum())

    @property
    def losses(self) -> int:
        return int((self.changes < 0).sum())

    @property
    def ties(self) -> int:
        return len(self) - self.wins - self.losses

    def bounds(self, risk: float = RISK) -> tuple[float, float]:
        """Student's one-sided bounds of the mean difference: each is wrong with a chance of `risk`."""
        ends = estimate(self.sample, self.weights, 1 - 2 * risk)
        if ends.low is None or ends.high is None:
            return (-np.inf, np.inf) if self.sample.any() else (0, 0)
        return ends.low, ends.high

    @cached_property
    def lower_bound(self) -> float:
        """A lower bound that is Student's for a normal spread, and lower for a few large losses among ties.

        A sample that misses some of those losses shows both a smaller drop and a smaller spread. So a spread
        that rests on few queries gets fewer degrees of freedom (Satterthwaite's), and the variance is taken
        at the bound and not at the mean, as Wilson's interval does for a proportion.
        """
        weights = np.ones(len(self)) if self.weights is None else self.weights
        pulls = weights / weights.sum() * (self.sample - self.change.mean)
        size = sqrt(np.square(pulls).sum())
        if self.change.low is None or size <= ROUNDING:
            return self.bounds()[0]
        count = float(weights.sum() ** 2 / np.square(weights).sum())
        squares = np.square(pulls / size)
        skew, peak = float((squares * pulls).sum() / size), float(np.square(squares).sum())
        freedom = min(count - 1, max(2 / max(peak - 1 / count, ROUNDING), LEAST_FREEDOM))
        quantile = t_quantile(1 - RISK, floor(freedom + 1e-6))
        lean = max(-skew, 0) * quantile**2 / 2
        return self.change.mean - size * sqrt(count / (count - 1)) * (lean + hypot(lean, quantile))


def _without_rounding(changes: Floats) -> Floats:
    return np.where(np.abs(changes) > ROUNDING, changes, 0)


def _linearised(shares: Floats, counts: Integers, weights: Floats | None) -> Floats:
    """One value a query, with the mean and the variance of the share of all hits: the delta method."""
    mean_count = np.average(counts, weights=weights)
    if not mean_count:
        return np.zeros(len(shares))
    overall = np.average(shares * counts, weights=weights) / mean_count
    return np.asarray(overall + (shares - overall) * counts / mean_count)
