"""Columns of query ids: making them, subtracting them and naming them in a message."""

from collections.abc import Iterable

import polars as pl

from sidecar.model import Query

EXAMPLES = 3


def ids_of(queries: Iterable[Query]) -> pl.Series:
    return pl.Series("query_id", [query.id for query in queries], pl.String)


def without(ids: pl.Series, others: pl.Series) -> pl.Series:
    return ids.filter(~ids.is_in(others.implode()))


def some(ids: pl.Series) -> str:
    rest = f" and {len(ids) - EXAMPLES:,} more" if len(ids) > EXAMPLES else ""
    return ", ".join(map(repr, ids.head(EXAMPLES))) + rest or "none"
