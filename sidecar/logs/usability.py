"""Usability figures from a log: click-through, abandonment, reformulation and others."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from sidecar.logs.sessions.log import Log
from sidecar.model import Json

FOLLOW_UP_WITHIN = timedelta(minutes=5)
"""A search this soon after another continues it."""

MIN_SEARCHES = 3
MAX_FAILING = 20

RATES = ("click_through", "abandonment", "reformulation", "zero_results", "conversion")
FIGURES = (
    pl.col("count").cast(pl.Int64).sum().alias("searches"),
    *(pl.col(rate).mean() for rate in RATES),
    pl.col("first_click_rank").mean(),
    pl.col("seconds_to_click").median(),
)


@dataclass(frozen=True)
class Usability:
    """A log's figures: `searches`, the RATES, the mean `first_click_rank` and the median `seconds_to_click`.

    A figure is None where the log cannot tell it. `by_day` adds `day` (UTC), and the others add `query`.
    """

    overall: Json
    by_day: pl.DataFrame
    by_query: pl.DataFrame
    failing: pl.DataFrame


def usability(log: Log) -> Usability:
    outcomes = _outcomes(log)
    overall = outcomes.select(FIGURES).row(0, named=True)
    by_day = outcomes.drop_nulls("time").group_by(day=pl.col("time").dt.date()).agg(FIGURES).sort("day")
    by_query = (
        outcomes.group_by("query")
        .agg(FIGURES)
        .with_columns(pl.col("query").cast(pl.String))
        .sort("searches", "query", descending=[True, False])
    )
    return Usability(overall, by_day, by_query, _failing(by_query, overall))


def _outcomes(log: Log) -> pl.DataFrame:
    clicked, session = pl.col("clicked"), pl.col("session")
    soon = (pl.col("time").shift(-1) - pl.col("time") <= FOLLOW_UP_WITHIN).fill_null(True)
    continued = session.eq_missing(session.shift(-1)) & soon
    # A log of nothing but clicks leaves out the searches that failed, and a log of none cannot see success.
    knows_outcome = clicked.any() & (~clicked | pl.col("shown").is_not_null()).any()
    # A row that stands for many searches does not say how many of them had a click.
    knows_outcome &= (pl.col("count") == 1).all()
    knows_session = knows_outcome & session.is_not_null()
    query_changed = pl.col("query") != pl.col("query").shift(-1)
    return log.searches.sort("session", "time", "order", "query").with_columns(
        click_through=pl.when(knows_outcome).then(clicked),
        abandonment=pl.when(knows_session).then(~clicked & ~continued),
        reformulation=pl.when(knows_session).then(~clicked & continued & query_changed),
        zero_results=pl.col("shown") == 0,
        conversion=pl.when(knows_outcome & pl.col("converted").any()).then("converted"),
    )


def _failing(by_query: pl.DataFrame, overall: Json) -> pl.DataFrame:
    """The frequent queries with the most failed searches beyond those that an average query would have."""
    if overall["click_through"] is None:
        worse = pl.col("zero_results") - (overall["zero_results"] or 0)
    else:
        worse = overall["click_through"] - pl.col("click_through")
    frequent = by_query.filter(pl.col("searches") >= MIN_SEARCHES, worse > 0)
    return frequent.sort(worse * pl.col("searches"), descending=True, maintain_order=True).head(MAX_FAILING)
