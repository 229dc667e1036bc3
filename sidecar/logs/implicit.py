"""Implicit feedback: a click marks a result relevant, and a skip on the way to a click marks it not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import polars as pl

from sidecar.errors import InputError
from sidecar.logs.sessions.log import Log
from sidecar.model import Mark, Marks, Query
from sidecar.spelling import normalise_all, normalised

MARKS_OF_A_KIND = 10
RELEVANT_FROM = 0.5
"""The least share of clicks, among its clicks and skips, that makes a result relevant."""

NOT_RELEVANT_BELOW = 0.25


def marks_from_clicks(shown: Sequence[str], clicked: Iterable[str]) -> list[Mark]:
    """Marks from one page of results. Those below the last click may not have been read, and get none."""
    return Mark.assemble(shown=shown, clicked=clicked)


def marks_from_log(log: Log) -> Marks:
    """Marks by normalised query text, from all the searches for each query.

    A relevant result's grade is its clicks and conversions as a share of those of the query's best.
    """
    last_click = pl.when("clicked").then("rank").max().over("search")
    read = log.results.filter(pl.col("clicked") | (pl.col("rank") < last_click))
    share = pl.col("clicks") / pl.col("reads")
    votes = pl.when(share >= RELEVANT_FROM).then(pl.col("clicks") + pl.col("conversions")).otherwise(0)
    pairs = (
        read.group_by(log.searches["query"].gather(read["search"]), "doc_id")
        .agg(reads=pl.len(), clicks=pl.col("clicked").sum(), conversions=pl.col("converted").sum())
        .filter((share >= RELEVANT_FROM) | (share < NOT_RELEVANT_BELOW))
        .with_columns(votes=votes)
        .sort("votes", "reads", "doc_id", descending=[True, True, False])
        .filter(pl.int_range(pl.len()).over("query", pl.col("votes") > 0) < MARKS_OF_A_KIND)
    )
    grade = pl.col("votes") / pl.col("votes").max().over("query").clip(lower_bound=1)
    marks = defaultdict(list)
    rows = pairs.select(normalised(pl.col("query").cast(pl.String)), "doc_id", grade)
    for text, doc_id, share_of_best in rows.iter_rows():
        marks[text].append(Mark(doc_id, share_of_best))
    return dict(marks)


def marks_for(queries: Sequence[Query], by_text: Marks) -> Marks:
    """The marks of `marks_from_log` by query id, as a system takes them."""
    texts = normalise_all(query.text for query in queries)
    return {query.id: by_text[text] for query, text in zip(queries, texts, strict=True) if text in by_text}


def earlier_and_later(log: Log) -> tuple[Log, Log]:
    """Split a log in half at a moment in time. A session that spans that moment is in neither half."""
    time = pl.col("time")
    if log.searches["time"].is_null().all():
        raise InputError(
            "the log has no times, so earlier and later sessions cannot be told apart: add timestamp"
        )

    def of_session(moment: pl.Expr) -> pl.Expr:
        return pl.when(pl.col("session").is_null()).then(time).otherwise(moment.over("session"))

    earlier = log.where(of_session(time.max()) < time.median())
    later = log.where(of_session(time.min()) >= time.median())
    return earlier, later
