"""One metric on the same queries, before and after a change."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidecar.evaluation.graded import Floats
from sidecar.evaluation.intervals import CONFIDENCE, Estimate, estimate

RISK = 1 - CONFIDENCE
ROUNDING = 1e-12
"""A difference no larger than this comes from the order of a sum."""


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
        """One-sided bounds of the mean difference: each is wrong with a chance of `risk`."""
        ends = estimate(self.changes, self.weights, 1 - 2 * risk)
        if ends.low is None or ends.high is None:
            return (-np.inf, np.inf) if self.changes.any() else (0, 0)
        return ends.low, ends.high
