"""How far each query's nDCG can have moved: from the two rankings alone, and with any grades that are known.

The change is the sum of each document's gain times the shift in its discount, over the ideal DCG.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.metrics.conventions import Conventions
from sidecar.evaluation.metrics.formulas import rank_discount, ratio
from sidecar.evaluation.metrics.graded import places_in
from sidecar.evaluation.metrics.metric import Metric, parse_metric
from sidecar.evaluation.statistics.differences import ROUNDING
from sidecar.evaluation.validation import reworded, validate_run, without
from sidecar.model import PAIR, Flags, Floats, Integers, Query, Run
from sidecar.wording import some

HIGHEST_EXPONENT = 500
RANKS = ("baseline_rank", "candidate_rank")


def traffic_metric(text: str, conventions: Conventions) -> Metric:
    """The gate's metric, if it is one whose swings are known."""
    metric = parse_metric(text)
    if metric.name != "nDCG" or not metric.cutoff or dict(metric.parameters).keys() - {"dcg"}:
        raise SettingsError(
            f"traffic settles nDCG with a cutoff, not {metric}: make nDCG@10 the gate's metric, and keep "
            f"{metric} in [[gate.rules]]"
        )
    if conventions.like_rank_eval:
        raise SettingsError("traffic cannot settle the rank_eval preset's nDCG: use nDCG(dcg=exp)@10 instead")
    return metric


@dataclass(frozen=True)
class Ranges:
    """What some grades say of each changed query's change. It lies from `low` to `high`, whatever the rest.

    `likely` counts the rest as not relevant. `moved_graded` says that every document that moved has a grade.
    `is_graded` has a flag for each row of the pairs.
    """

    low: Floats
    high: Floats
    likely: Floats
    moved_graded: Flags
    is_graded: Flags


@dataclass(frozen=True)
class Swings:
    """The queries of the traffic whose top results changed. `shares` are their parts of the whole weight.

    `pairs` has a row for each document in either top, by query and the largest shift first: `query` (its
    place in `query_ids`), `doc_id`, `baseline_rank`, `candidate_rank` and `shift`.
    """

    metric: Metric
    traffic_size: int
    query_ids: pl.Series
    shares: Floats
    pairs: pl.DataFrame

    @classmethod
    def between(cls, baseline: Run, candidate: Run, traffic: Sequence[Query], metric: Metric) -> Self:
        weights = np.array([query.weight for query in traffic], dtype=np.float64)
        if not (np.isfinite(weights.sum()) and weights.sum() > 0 and weights.min() >= 0):
            raise InputError("the weights of the traffic must be 0 or more, and some above 0: correct them")
        queries = pl.DataFrame(
            {"query_id": [query.id for query in traffic], "share": weights / weights.sum()}
        )
        tops = queries.filter(pl.col("share") > 0)
        for side, run in {"baseline": baseline, "candidate": candidate}.items():
            _require_traffic(run, traffic, tops["query_id"], metric)
            top = run.rankings.select("query_id", pl.col("doc_ids").list.head(metric.cutoff or 0).alias(side))
            tops = tops.join(top, "query_id", maintain_order="left")
        changed = tops.filter(pl.col("baseline") != pl.col("candidate")).with_row_index("query")
        discounts = pl.Series(np.append(0, _discounts(metric)))
        before, after = (pl.lit(discounts).gather(pl.col(rank).fill_null(0)) for rank in RANKS)
        pairs = (
            _hits(changed, "baseline")
            .join(_hits(changed, "candidate"), ["query", "doc_id"], "full", coalesce=True)
            .with_columns(shift=after - before)
            .sort("query", -pl.col("shift").abs(), *RANKS)
        )
        return cls(metric, tops.height, changed["query_id"], changed["share"].to_numpy(), pairs)

    @cached_property
    def query(self) -> Integers:
        return self.pairs["query"].to_numpy().astype(np.int64)

    @cached_property
    def shift(self) -> Floats:
        return self.pairs["shift"].to_numpy()

    @cached_property
    def fall(self) -> Floats:
        """The most that each query can have lost."""
        return self._most(np.flatnonzero(self.shift < 0))

    @cached_property
    def rise(self) -> Floats:
        return self._most(np.flatnonzero(self.shift > 0))

    def ranges(self, grades: pl.DataFrame) -> Ranges:
        """Grades of other documents count towards a query's ideal DCG, as they do in the metric."""
        places = self.query_ids.to_frame().with_row_index("query")
        known = grades.select(*PAIR, "grade").join(places, "query_id").sort("query", -pl.col("grade"))
        query, gain = known["query"].to_numpy().astype(np.int64), self._gain(known["grade"].to_numpy())
        place, discounts = _places(query), np.append(_discounts(self.metric), 0)
        ideal = self._total(query, gain * discounts[np.minimum(place, len(discounts) - 1)])

        has_grades = self._total(query) > 0
        rows = np.flatnonzero(has_grades[self.query])
        gains = known.select("query", "doc_id", gain=gain)
        found = self.pairs[rows].join(gains, ["query", "doc_id"], "left", maintain_order="left")["gain"]
        is_graded = np.zeros(self.pairs.height, bool)
        is_graded[rows] = found.is_not_null().to_numpy()
        likely = ratio(self._total(self.query[rows], self.shift[rows] * found.fill_null(0).to_numpy()), ideal)
        likely[np.abs(likely) <= ROUNDING] = 0

        # The ideal DCG of all documents is at least that of the graded ones, and that of the others.
        rest = rows[~is_graded[rows]]
        fall = np.where(has_grades, self._most(rest[self.shift[rest] < 0]), self.fall)
        rise = np.where(has_grades, self._most(rest[self.shift[rest] > 0]), self.rise)
        is_complete = has_grades & (self._total(self.query[rest]) == 0)
        low = np.where(is_complete, likely, np.maximum(np.minimum(likely, 0) - fall, -self.fall))
        high = np.where(is_complete, likely, np.minimum(np.maximum(likely, 0) + rise, self.rise))
        return Ranges(low, high, likely, (fall == 0) & (rise == 0), is_graded)

    def _most(self, rows: Integers) -> Floats:
        """The most that these documents, which all moved one way, can move each query's nDCG.

        Any gains are a sum of layers of equal gain, so the worst case is such a layer: the k documents with
        the largest shifts, over the k best discounts.
        """
        query, sizes = self.query[rows], np.abs(self.shift[rows])
        place, sums = _places(query), np.cumsum(sizes)
        first = np.arange(len(rows)) - place
        layers = (sums - sums[first] + sizes[first]) / np.cumsum(_discounts(self.metric))[place]
        most = np.zeros(len(self.shares))
        np.maximum.at(most, query, layers)
        return most

    def _gain(self, grades: Floats) -> Floats:
        if dict(self.metric.parameters).get("dcg") != "exp":
            return np.maximum(grades, 0)
        if grades.max(initial=0) > HIGHEST_EXPONENT:
            raise InputError(f"the grades are too large for {self.metric}: put them on a smaller scale")
        return np.asarray(np.exp2(np.maximum(grades, 0)) - 1)

    def _total(self, query: Integers, values: Floats | None = None) -> Floats:
        return np.bincount(query, values, len(self.shares)).astype(np.float64)


def _require_traffic(run: Run, traffic: Sequence[Query], query_ids: pl.Series, metric: Metric) -> None:
    if len(lacking := without(query_ids, run.rankings["query_id"])):
        raise InputError(
            f"{run.name} never ran queries of the traffic ({some(lacking)}): "
            "save it with `sidecar gate --traffic FILE --save-runs DIR`"
        )
    if changed := reworded(run.queries, traffic):
        raise InputError(f"{run.name} is older than the traffic's wording of {some(changed)}: run it again")
    validate_run(run, query_ids, [metric])


def _hits(changed: pl.DataFrame, side: str) -> pl.DataFrame:
    """A document that a ranking repeats counts only at its first rank."""
    hits = Run(side, changed.select(query_id="query", doc_ids=side)).hits()
    distinct = hits.unique(PAIR, keep="first")
    return distinct.rename({"query_id": "query", "rank": f"{side}_rank"})


def _discounts(metric: Metric) -> Floats:
    ranks = np.arange(1, (metric.cutoff or 0) + 1)
    return 1 / rank_discount(ranks, dict(metric.parameters).get("dcg"))


def _places(query: Integers) -> Integers:
    """The place of each row among those of its query, from 0. The rows are sorted by query."""
    return places_in(np.bincount(query)) - 1
