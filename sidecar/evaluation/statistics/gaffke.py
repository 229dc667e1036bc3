"""Gaffke's lower bound of a mean, which holds for any distribution (proved by Vlassis and Thomas, 2026)."""

from math import exp, log, sqrt
from statistics import NormalDist

import numpy as np

from sidecar.model import Floats

STEPS = 30
NEAREST, FARTHEST = -20.0, 10.0


def gaffke_bound(values: Floats, worst: float, risk: float) -> float:
    """The `risk` quantile of the mean of the values and one more, `worst`, under flat Dirichlet weights.

    The quantile is read from the saddlepoint approximation (Barndorff-Nielsen's r*). Each of its points
    weighs the values by 1 / (distance from a pole below `worst`), so one search for the pole finds it.
    """
    heights, counts = np.unique(np.append(values - worst, 0), return_counts=True)
    if len(heights) == 1:
        return worst
    wanted = NormalDist().inv_cdf(1 - risk)
    size = len(values) + 1
    near, far = NEAREST, FARTHEST
    for _ in range(STEPS):
        middle = (near + far) / 2
        distances = heights + exp(middle)
        harmonic_mean = size / (counts @ (1 / distances))
        root = sqrt(max(2 * counts @ np.log(distances / harmonic_mean), 0))
        spread = sqrt(counts @ np.square(1 - harmonic_mean / distances))
        if root and root + log(spread / root) / root > wanted:
            near = middle
        else:
            far = middle
    return float(worst + harmonic_mean - exp(middle))
