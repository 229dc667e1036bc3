"""Click models. Each estimates how often a result was really looked at, and so how attractive it is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sidecar.logs.click_models.bias import Impressions, RankCounts, click_rates, examination
from sidecar.model import Flags, Floats, Integers

LEAST_CHANCE = 1e-4
SATISFACTION_PRIOR = 2
"""How many average clicks are added to those of a pair, to estimate how often one ends the search."""


@dataclass(frozen=True)
class Fit:
    """A model fitted to some impressions.

    By pair, `examined` is the number of looks, `expected` the clicks that an average result would have got
    from them, and `lift` is clicks over expected clicks after the prior.
    `chances` predicts the clicks on other impressions.
    """

    examined: Floats
    expected: Floats
    lift: Floats
    chances: Callable[[Impressions], Floats]


def _average_and_lift(impressions: Impressions, examined: Floats, prior: float) -> tuple[float, Floats]:
    """Clicks for each look on average, and each pair's lift. The prior is that many looks at the average."""
    average = float(impressions.clicked.sum() / examined.sum())
    expected = (examined + prior) * average
    clicks = impressions.count(impressions.clicked) + prior * average
    return average, np.divide(clicks, expected, out=np.ones(impressions.pairs), where=expected > 0)


def _by_rank(impressions: Impressions, looked_at: Floats, prior: float) -> Fit:
    looks = np.bincount(impressions.pair, looked_at[impressions.rank], impressions.pairs)
    examined = looks.astype(np.float64, copy=False)
    average, lift = _average_and_lift(impressions, examined, prior)
    return Fit(examined, examined * average, lift, lambda new: average * lift[new.pair] * looked_at[new.rank])


def position_based(impressions: Impressions, prior: float) -> Fit:
    return _by_rank(impressions, examination(RankCounts.of(impressions), click_rates(impressions)), prior)


def clicks_over_expected(impressions: Impressions, prior: float) -> Fit:
    """COEC: an impression is expected to get the average click rate of its rank."""
    rates = click_rates(impressions)
    return _by_rank(impressions, rates / rates[0], prior)


def simplified_dbn(impressions: Impressions, prior: float) -> Fit:
    """Simplified DBN: a user reads down to the last click, or to the end of a page without clicks."""
    last_click = np.full(int(impressions.search[-1]) + 1, len(impressions.search), np.int32)
    clicks = np.flatnonzero(impressions.clicked)
    lasts = clicks[np.append(np.diff(impressions.search[clicks]) != 0, True)]
    last_click[impressions.search[lasts]] = lasts
    read = np.arange(len(impressions.search), dtype=np.int32) <= last_click[impressions.search]
    examined = impressions.count(read).astype(np.float64)
    average, lift = _average_and_lift(impressions, examined, prior)
    stops = np.bincount(impressions.pair[lasts], minlength=impressions.pairs)
    prior_stops = SATISFACTION_PRIOR * len(lasts) / len(clicks)
    satisfaction = (stops + prior_stops) / (impressions.count(impressions.clicked) + SATISFACTION_PRIOR)
    return Fit(examined, examined * average, lift, partial(_cascade, average * lift, satisfaction))


def _cascade(attractiveness: Floats, satisfaction: Floats, impressions: Impressions) -> Floats:
    """The chance of each click, given the clicks and skips above it."""
    attracts = np.clip(attractiveness[impressions.pair], LEAST_CHANCE, 1 - LEAST_CHANCE)
    opens_page: Flags = np.append(True, np.diff(impressions.search) != 0)
    follows_click = np.roll(impressions.clicked, 1) & ~opens_page
    start: Integers = np.maximum.accumulate(np.where(opens_page | follows_click, np.arange(len(attracts)), 0))
    went_on = np.where(follows_click[start], 1 - satisfaction[impressions.pair[start - 1]], 1)
    skips = np.cumsum(np.log1p(-attracts)) - np.log1p(-attracts)
    reading = went_on * np.exp(np.maximum(skips - skips[start], np.log(LEAST_CHANCE)))
    result: Floats = attracts * reading / (reading + 1 - went_on)
    return result


MODELS: dict[str, Callable[[Impressions, float], Fit]] = {
    "pbm": position_based,
    "sdbn": simplified_dbn,
    "coec": clicks_over_expected,
}
TITLES = {
    "pbm": "position-based model",
    "sdbn": "simplified DBN",
    "coec": "clicks over expected clicks",
    "counts": "click counts",
    "rank": "rank alone",
}


def perplexities(learned_from: Impressions, held_out: Impressions, prior: float) -> dict[str, float]:
    """Each model's perplexity on the held-out clicks and skips: 1 is perfect, and 2 is a random guess."""
    if not (learned_from.clicked.any() and len(held_out.clicked)):
        return {}

    def perplexity(chances: Floats) -> float:
        chances = np.clip(chances, LEAST_CHANCE, 1 - LEAST_CHANCE)
        return float(np.exp(-np.log(np.where(held_out.clicked, chances, 1 - chances)).mean()))

    figures = {name: perplexity(fit(learned_from, prior).chances(held_out)) for name, fit in MODELS.items()}
    return figures | {"rank": perplexity(click_rates(learned_from)[held_out.rank])}
