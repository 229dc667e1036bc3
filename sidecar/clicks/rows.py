"""From a table with one row a shown result to searches.

A session may hold the same query twice, and a click may be logged twice. Both repeat a position: the first
repeats the whole page, the second one row of it.
"""

from collections import Counter

import polars as pl

from sidecar.clicks.log import Log, gather, keep, rank_from_one

TOP_OF_PAGE = 3
SLOT = ("search", "rank")


def settle(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """Decide what holds for a whole file: where positions start, and whether it says what was shown.

    `rows` has `session`, `search` (a hash of the session and the query), `query`, `time`, `count`, `doc_id`,
    `rank`, `clicked`, `converted` and `click_time`.
    """
    passed_over = pl.col("doc_id").is_not_null() & ~pl.col("clicked")
    rows = rows.with_columns(
        rank=rank_from_one(pl.col("rank")),
        listed=passed_over.any(),
        # A row with no session is a search of its own.
        search=pl.coalesce("search", pl.int_range(pl.len()).hash(rows.height)),
    )
    return keep(rows, ~passed_over | pl.col("rank").is_not_null(), skipped, "rows with no position")


def searches_from_rows(rows: pl.DataFrame) -> Log:
    """`rows` are settled, have their `order` of arrival, and hold whole sessions."""
    repeats = rows.filter(pl.struct(SLOT).hash().is_duplicated())["search"].unique()
    repeated = pl.col("search").is_in(repeats.implode())
    return gather(pl.concat([rows.filter(~repeated), _told_apart(rows.filter(repeated))]))


def _told_apart(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each of a session's searches for one query its own `search`."""
    slots = rows.drop_nulls("rank").group_by(SLOT).len().sort(SLOT)
    pages = slots.group_by("search").agg(pages=pl.col("len").head(TOP_OF_PAGE).min())
    same_slot = (pl.col("search") == pl.col("search").shift()) & pl.col("rank").eq_missing(
        pl.col("rank").shift()
    )
    gaps = [
        pl.when(same_slot).then(gap).alias(name)
        for name, gap in {
            "other_result": pl.col("doc_id") != pl.col("doc_id").shift(),
            "time_gap": pl.col("time").diff(),
            "order_gap": pl.col("order").cast(pl.Int64).diff().abs(),
        }.items()
    ]
    # Of the rows at one position, those after the widest gaps open new pages; the others repeat a click.
    opens_page = pl.col("listed") & (pl.int_range(1, pl.len() + 1).over(SLOT) < pl.col("pages"))
    page = (
        pl.when(pl.col("doc_id").is_null().all().over("search"))
        .then("order")
        .otherwise(pl.col("opens_page").fill_null(False).cum_sum().over(SLOT))
    )
    return (
        rows.join(pages, on="search", how="left")
        .sort(*SLOT, "time", "order")
        .with_row_index("row")
        .with_columns(gaps)
        .sort("other_result", "time_gap", "order_gap", descending=True, nulls_last=True)
        .with_columns(opens_page=opens_page & pl.col("order_gap").is_not_null())
        .sort("row")
        .with_columns(search=pl.struct("search", page.alias("page")).hash())
        .select(rows.columns)
    )
