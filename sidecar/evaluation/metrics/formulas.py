"""The formula of each metric, over all queries at once. Each returns one value a query."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from sidecar.errors import SettingsError
from sidecar.evaluation.metrics.conventions import Conventions
from sidecar.evaluation.metrics.graded import Graded
from sidecar.model import Floats, Integers

RECALL_LEVELS = tuple(tenths / 10 for tenths in range(11))


@dataclass(frozen=True)
class MetricInput:
    """What one metric sees: `hits` are already cut, and `ideal` holds all judgments, best first."""

    hits: Graded
    ideal: Graded
    cutoff: int | None
    conventions: Conventions

    @cached_property
    def threshold(self) -> float:
        if self.conventions.relevant_from is not None:
            return self.conventions.relevant_from
        if lack_a_threshold(self.ideal.grade):
            raise SettingsError(
                "the grades are fractions that never exceed 1, so say which count as relevant: "
                "set `relevant_from`, for example to 0.5"
            )
        return 1

    @cached_property
    def found(self) -> Graded:
        """The relevant hits."""
        return self.hits.where(self.hits.grade >= self.threshold)

    @cached_property
    def relevant(self) -> Floats:
        """How many relevant documents each query has."""
        return self.ideal.total(self.ideal.grade >= self.threshold)

    def gain(self, grade: Floats, *, exponential: bool = False) -> Floats:
        floored = grade if self.conventions.like_rank_eval else np.maximum(grade, 0)
        return np.exp2(floored) - 1 if exponential else floored


def lack_a_threshold(grades: Floats) -> bool:
    return bool(grades.max() <= 1 and ((grades > 0) & (grades < 1)).any())


def ratio(part: Floats, whole: Floats | Integers) -> Floats:
    """A division in which anything over 0 is 0."""
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole != 0)


def set_precision(given: MetricInput) -> Floats:
    return ratio(given.found.total(), given.hits.length)


def precision(given: MetricInput) -> Floats:
    if given.cutoff is None or given.conventions.like_rank_eval:
        return set_precision(given)
    return given.found.total() / given.cutoff


def recall(given: MetricInput) -> Floats:
    return ratio(given.found.total(), given.relevant)


def f_measure(given: MetricInput, beta: float = 1) -> Floats:
    p, r = precision(given), recall(given)
    return ratio((1 + beta**2) * p * r, beta**2 * p + r)


def accuracy(given: MetricInput) -> Floats:
    size = given.conventions.collection_size
    if size is None:
        raise SettingsError("Accuracy needs the number of documents: set `collection_size`")
    found = given.found.total()
    seen = given.hits.length + given.relevant - found
    if seen.max() > size:
        raise SettingsError(
            f"collection_size is {size}, but one query has {seen.max():.0f} documents: raise it"
        )
    return (found + size - seen) / size


def success(given: MetricInput) -> Floats:
    return np.minimum(given.found.total(), 1)


def judged(given: MetricInput) -> Floats:
    return ratio(given.hits.total(), given.hits.length)


def reciprocal_rank(given: MetricInput) -> Floats:
    return given.found.highest(1 / given.found.rank)


def average_precision(given: MetricInput) -> Floats:
    return ratio(given.found.total(given.found.position() / given.found.rank), given.relevant)


def r_precision(given: MetricInput) -> Floats:
    return ratio(given.found.cut(given.relevant.astype(np.int64)).total(), given.relevant)


def bpref(given: MetricInput) -> Floats:
    hits = given.hits.condensed()
    found = hits.where(hits.grade >= given.threshold)
    most = np.minimum(given.relevant, given.ideal.length - given.relevant)[found.query]
    wrong_above = np.minimum(found.rank - found.position(), most)
    return ratio(found.total(1 - ratio(wrong_above, most)), given.relevant)


def interpolated_precision(
    given: MetricInput, level: float | None = None, *, rounded: bool = False
) -> Floats:
    """The best precision once a recall level is reached; without one, the mean over eleven levels."""
    if level is None:
        curve = [interpolated_precision(given, level, rounded=rounded) for level in RECALL_LEVELS]
        return np.asarray(np.mean(curve, axis=0))
    found, position = given.found, given.found.position()
    # trec_eval 9 rounds the number of documents up by adding 0.9; trec_eval 10 takes the nearest.
    needed = np.floor(level * given.relevant + (0.5 if rounded else 0.9))
    return found.highest(np.where(position >= needed[found.query], position / found.rank, 0))


def cumulative_gain(given: MetricInput) -> Floats:
    return given.hits.total(given.gain(given.hits.grade))


def discounted_gain(given: MetricInput, dcg: str | None = None) -> Floats:
    return _discounted(given, given.hits, dcg)


def normalised_gain(given: MetricInput, dcg: str | None = None) -> Floats:
    ideal = given.ideal.cut(given.hits.length if given.conventions.like_rank_eval else given.cutoff)
    return ratio(_discounted(given, given.hits, dcg), _discounted(given, ideal, dcg))


def rank_discount(ranks: Integers, form: str | None) -> Floats:
    """What DCG divides the gain at each rank by."""
    return np.asarray(np.log2(np.maximum(ranks, 2) if form == "jk" else ranks + 1))


def _discounted(given: MetricInput, hits: Graded, form: str | None) -> Floats:
    exponential = form == "exp" or (form is None and given.conventions.like_rank_eval)
    discount = rank_discount(hits.rank, form)
    return hits.total(given.gain(hits.grade, exponential=exponential) / discount)


def expected_reciprocal_rank(given: MetricInput, max_rel: float = 4) -> Floats:
    hits = given.hits
    if (top := hits.grade.max(initial=given.ideal.grade.max())) > max_rel:
        raise SettingsError(
            f"ERR takes {max_rel:g} as the top grade, but one is {top:g}: use ERR(max_rel={top:g})"
        )
    stops = given.gain(hits.grade, exponential=True) / np.exp2(max_rel)
    goes_on = pl.DataFrame({"query": hits.query, "chance": 1 - stops})
    reaches = goes_on.select(pl.col("chance").cum_prod().shift(fill_value=1).over("query"))
    return hits.total(reaches.to_series().to_numpy() * stops / hits.rank)


def rank_biased_precision(given: MetricInput, p: float = 0.9, rel: float | None = None) -> Floats:
    hits = given.hits
    if rel is None:
        gain = given.gain(hits.grade) / np.maximum(given.ideal.highest(given.ideal.grade), 1)[hits.query]
    else:
        gain = (hits.grade >= rel).astype(np.float64)
    return (1 - p) * hits.total(gain * p ** (hits.rank - 1))
