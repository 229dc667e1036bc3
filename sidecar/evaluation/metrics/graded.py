"""Rankings joined with judgments, once, into the arrays that every metric reads."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sidecar.model import Floats, Integers, Judgments, Run

# A step's hits stay in the processor's cache, and a large run is never copied whole.
HITS_PER_STEP = 2**17
SLOTS_FOR_A_PAIR = 64


@dataclass(frozen=True)
class Graded:
    """The rankings of many queries, reduced to their judged hits and sorted by query, then rank.

    Most hits of a deep run are unjudged, and all that a metric needs of those is `length`.
    """

    query: Integers
    rank: Integers
    grade: Floats
    length: Integers

    def total(self, values: NDArray[Any] | None = None) -> Floats:
        """For each query, the sum of one value a hit; without values, the number of hits."""
        return np.bincount(self.query, values, len(self.length)).astype(np.float64)

    def highest(self, values: Floats) -> Floats:
        """For each query, the highest of one value a hit, and at least 0."""
        highest = np.zeros(len(self.length))
        np.maximum.at(highest, self.query, values)
        return highest

    def position(self) -> Integers:
        """The place of each hit among those kept for its query, from 1."""
        return places_in(np.bincount(self.query))

    def where(self, keep: NDArray[np.bool_]) -> Self:
        rows = np.flatnonzero(keep)
        return replace(self, query=self.query[rows], rank=self.rank[rows], grade=self.grade[rows])

    def cut(self, depth: int | Integers | None) -> Self:
        """No deeper than one depth for all queries, or one for each."""
        if depth is None:
            return self
        length = np.minimum(self.length, depth)
        return replace(self.where(self.rank <= length[self.query]), length=length)

    def condensed(self) -> Self:
        """As if the unjudged hits had never been returned."""
        return replace(self, rank=self.position(), length=self.total().astype(np.int64))

    def filled(self, grade: float) -> Self:
        """As if every unjudged hit had this grade."""
        grades = np.full(self.length.sum(), float(grade))
        grades[_starts(self.length)[self.query] + self.rank - 1] = self.grade
        query = np.repeat(np.arange(len(self.length)), self.length)
        return replace(self, query=query, rank=places_in(self.length), grade=grades)


class Grader:
    """Judgments, prepared to grade any number of runs for the same queries."""

    def __init__(self, judgments: Judgments, query_ids: pl.Series) -> None:
        self._query_ids = pl.Enum(query_ids)
        query, grade = self._numbers(judgments.grades["query_id"]), judgments.grades["grade"].to_numpy()
        best_first = np.lexsort((-grade, query))[np.count_nonzero(query < 0) :]
        length = np.bincount(query[best_first], minlength=len(query_ids))
        self.ideal = Graded(query[best_first], places_in(length), grade[best_first], length)
        self._doc_ids = judgments.grades["doc_id"].gather(best_first)
        self._first_pair = _starts(length)

    def grade(self, run: Run) -> tuple[Graded, int]:
        """The graded run, and how many hits repeat a judged document. A repeat counts as unjudged."""
        query, rankings = self._numbers(run.rankings["query_id"]), run.rankings["doc_ids"]
        if (query < 0).any():
            query, rankings = query[query >= 0], rankings.filter(query >= 0)
        sizes = rankings.list.len().to_numpy().astype(np.int64)
        length = np.zeros_like(self.ideal.length)
        length[query] = sizes

        work_before = _starts(sizes + self.ideal.length[query])
        ends = np.flatnonzero(np.diff(work_before // HITS_PER_STEP)) + 1
        found = [
            self._judged_hits(query[start:end], sizes[start:end], rankings[start:end])
            for start, end in pairwise([0, *ends.tolist(), len(rankings)])
        ]
        pair, rank = map(np.concatenate, zip(*found, strict=True))

        best_rank = np.full(len(self._doc_ids), np.iinfo(np.int64).max)
        np.minimum.at(best_rank, pair, rank)
        first = np.flatnonzero(rank == best_rank[pair])
        first = first[np.argsort(self.ideal.query[pair[first]], kind="stable")]
        graded = Graded(self.ideal.query[pair[first]], rank[first], self.ideal.grade[pair[first]], length)
        return graded, len(pair) - len(first)

    def _numbers(self, query_ids: pl.Series) -> Integers:
        """The place of each query among those to grade, or -1."""
        places = query_ids.cast(self._query_ids, strict=False).to_physical()
        return places.cast(pl.Int64).fill_null(-1).to_numpy()

    def _judged_hits(
        self, query: Integers, sizes: Integers, rankings: pl.Series
    ) -> tuple[Integers, Integers]:
        """For each judged hit of some rankings, in their order: its row in `ideal`, and its rank."""
        counts = self.ideal.length[query]
        pair = np.repeat(self._first_pair[query], counts) + places_in(counts) - 1
        judged_ids, doc_ids = self._doc_ids[pair], rankings.explode(empty_as_null=False)
        offset, starts = _sift(doc_ids, sizes, judged_ids, counts), _starts(sizes)
        row = np.searchsorted(starts, offset, side="right") - 1
        hits = pl.LazyFrame(
            {"query": query[row], "doc_id": doc_ids[offset], "rank": offset - starts[row] + 1}
        )
        pairs = pl.LazyFrame({"query": self.ideal.query[pair], "doc_id": judged_ids, "pair": pair})
        judged = hits.join(pairs, ["query", "doc_id"], maintain_order="left").collect(engine="in-memory")
        return judged["pair"].to_numpy(), judged["rank"].to_numpy()


def _sift(doc_ids: pl.Series, sizes: Integers, judged_ids: pl.Series, counts: Integers) -> Integers:
    """The offsets of every judged hit and of few others, which leaves the exact join small.

    Each ranking has `sizes` hits, `counts` judged ids, and its own stretch of slots for their hashes.
    """
    bits = max(1, len(judged_ids) * SLOTS_FOR_A_PAIR // max(1, len(sizes))).bit_length()
    stretches = np.arange(len(sizes)) << bits

    def slots(ids: pl.Series, repeats: Integers) -> Integers:
        within = np.asarray(ids.hash().to_numpy() >> (64 - bits)).view(np.int64)
        return np.add(np.repeat(stretches, repeats), within, out=within)

    is_open = np.zeros(len(sizes) << bits, bool)
    is_open[slots(judged_ids, counts)] = True
    return np.flatnonzero(is_open.take(slots(doc_ids, sizes)))


def _starts(sizes: Integers) -> Integers:
    return np.cumsum(sizes) - sizes


def places_in(sizes: Integers) -> Integers:
    """1, 2, ... size, for each size in turn."""
    return np.arange(1, sizes.sum() + 1) - np.repeat(_starts(sizes), sizes)
