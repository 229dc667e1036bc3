"""From a table with one row for each shown result to searches.

A session may contain the same query twice, and a click may be logged twice. Both repeat a position: the first
repeats the whole page, the second one row of it.
"""

from collections import Counter

import polars as pl

from sidecar.logs.sessions.log import Log, build_log, filter_rows, rank_from_one

TOP_OF_PAGE = 3
SLOT = ("search", "rank")
NOT_CLICKED = pl.col("doc_id").is_not_null() & ~pl.col("clicked")


def prepare_rows(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """The rows of one file with ranks from 1, and `listed`: whether the file says what was shown.

    `rows` has `session`, `search` (a hash of the session and the query), `query`, `time`, `count`, `doc_id`,
    `rank`, `clicked`, `converted` and `click_time`.
    """
    rows = rows.with_columns(rank=rank_from_one(pl.col("rank")), listed=NOT_CLICKED.any())
    return filter_rows(rows, ~NOT_CLICKED | pl.col("rank").is_not_null(), skipped, "rows with no position")


def with_order(rows: pl.DataFrame) -> pl.DataFrame:
    """The prepared rows of all files, numbered in `order`. A row with no session is a search of its own."""
    return rows.with_row_index("order").with_columns(search=pl.coalesce("search", pl.col("order").hash()))


def searches_from_rows(rows: pl.DataFrame) -> Log:
    """The searches in `rows`, which come from `with_order` and include all rows of each search."""
    repeats = rows.filter(pl.struct(SLOT).hash().is_duplicated())["search"].unique()
    repeated = pl.col("search").is_in(repeats.implode())
    return build_log(pl.concat([rows.filter(~repeated), _split_repeated_searches(rows.filter(repeated))]))


def _split_repeated_searches(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each of a session's searches for one query its own `search`."""
    slots = rows.sort(*SLOT, "time", "order").with_columns(slot=pl.struct(SLOT).rle_id())
    is_first = pl.col("slot").is_first_distinct()
    slots = slots.with_columns(first=is_first, size=slots["slot"].unique_counts().gather(slots["slot"]))
    pages = (
        slots.filter("first", "listed", pl.col("rank").is_not_null())
        .group_by("search")
        .agg(pages=pl.col("size").head(TOP_OF_PAGE).min())
    )
    slots = slots.join(pages, on="search", how="left", maintain_order="left").with_row_index("row")
    repeats = _repeated_clicks(slots.filter(pl.col("size") > pl.col("pages").fill_null(1)))
    opened = (~pl.col("row").is_in(repeats.implode())).cum_sum()
    page = opened - pl.when("first").then(opened).forward_fill()
    has_results = pl.col("doc_id").is_not_null().any().over("search")
    page = pl.when(has_results).then(page).otherwise("order")
    return slots.with_columns(search=pl.struct("search", page.alias("page")).hash()).select(rows.columns)


def _repeated_clicks(crowded: pl.DataFrame) -> pl.Series:
    """The repeated clicks: where a position has more rows than pages, those closest to the row before."""
    gaps = {
        "other_result": pl.col("doc_id") != pl.col("doc_id").shift(),
        "time_gap": pl.col("time").diff(),
        "order_gap": pl.col("order").cast(pl.Int64).diff().abs(),
    }
    later = crowded.with_columns(**gaps).filter(~pl.col("first"))
    widest_first = later.sort(*gaps, descending=True, nulls_last=True)
    place = pl.int_range(1, pl.len() + 1).over("slot")
    return widest_first.filter(place >= pl.col("pages").fill_null(1))["row"]
