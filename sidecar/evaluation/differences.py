"""One metric on the same queries, before and after a change."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot, sqrt

import numpy as np

from sidecar.evaluation.graded import Floats
from sidecar.evaluation.intervals import CONFIDENCE, Estimate, estimate, t_quantile

RISK = 1 - CONFIDENCE
ROUNDING = 1e-12
"""A difference no larger than this comes from the order of a sum."""
LEAST_FREEDOM = 10
"""With this many, the bound for a single changed query is about Poisson's exact one."""


@dataclass(frozen=True)
class Difference:
    before: Floats
    after: Floats
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.before)

    @cached_property
    def changes(self) -> Floats:
        changes = self.after - self.before
        return np.where(np.abs(changes) > ROUNDING, changes, 0)

    @property
    def baseline(self) -> float:
        return float(np.average(self.before, weights=self.weights))

    @property
    def candidate(self) -> float:
        return float(np.average(self.after, weights=self.weights))

    @cached_property
    def change(self) -> Estimate:
        """The mean difference, with its two-sided interval."""
        return estimate(self.changes, self.weights)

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
        """One-sided bounds of the mean difference: each is wrong with a chance of about `risk`.

        For a normal spread they are Student's. Real changes are often a few large losses among many ties,
        and a sample that misses some shows both a smaller drop and a smaller spread, so Student's bound
        would pass it far too often. Two corrections widen the bounds, and never narrow them. A spread that
        rests on few queries has fewer degrees of freedom (Satterthwaite's). And towards the long tail the
        variance is taken at the bound and not at the mean, as Wilson's interval does for a proportion.
        """
        mean = self.change.mean
        if self.change.low is None:
            return (-np.inf, np.inf) if self.changes.any() else (0, 0)
        shares = (
            np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.weights.sum()
        )
        pulls = shares * (self.changes - mean)
        if (size := sqrt(np.square(pulls).sum())) <= ROUNDING:
            return mean, mean
        count = 1 / float(np.square(shares).sum())
        skew, peak = float(((pulls / size) ** 3).sum()), float(((pulls / size) ** 4).sum())
        freedom = min(count - 1, max(2 / max(peak - 1 / count, ROUNDING), LEAST_FREEDOM))
        quantile = t_quantile(1 - risk, max(round(freedom), 1))
        down, up = (max(side * skew, 0) * quantile**2 / 2 for side in (-1, 1))
        error = size * sqrt(count / (count - 1))
        return mean - error * (down + hypot(down, quantile)), mean + error * (up + hypot(up, quantile))
