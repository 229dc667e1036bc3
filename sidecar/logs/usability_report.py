"""How easy search is to use: overall, by day, by query, and where it fails most."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from sidecar.logs.usability import Usability
from sidecar.model import Json
from sidecar.reports.blocks import Block, Line, Report, Table, figure_table

COLUMNS = {
    "searches": ("Searches", ","),
    "click_through": ("Click-through", ".1%"),
    "abandonment": ("Abandoned", ".1%"),
    "reformulation": ("Reformulated", ".1%"),
    "zero_results": ("No results", ".1%"),
    "conversion": ("Converted", ".1%"),
    "first_click_rank": ("First click rank", ".2f"),
    "seconds_to_click": ("Seconds to click", ".1f"),
}
DAYS_SHOWN = 14
QUERIES_SHOWN = 10


@dataclass(frozen=True)
class UsabilityReport(Report):
    usability: Usability

    def blocks(self) -> Iterator[Block]:
        found = self.usability
        yield figure_table("Usability", "", {"all": found.overall}, COLUMNS)
        unknown = [name for name, figure in found.overall.items() if figure is None and name != "conversion"]
        if unknown:
            headings = ", ".join(COLUMNS[name][0].lower() for name in unknown)
            yield Line(f"The log has no data for these figures: {headings}.", "quiet")
        if found.by_day.height > 1:
            yield _table("By day (UTC)", "day", found.by_day.tail(DAYS_SHOWN))
        yield _table("Commonest queries", "query", found.by_query.head(QUERIES_SHOWN))
        if found.failing.height:
            yield _table("Frequent queries that fail most", "query", found.failing.head(QUERIES_SHOWN))

    def json(self) -> Json:
        found = self.usability
        tables = {"by_day": found.by_day, "by_query": found.by_query, "failing": found.failing}
        return {"overall": found.overall} | {name: table.to_dicts() for name, table in tables.items()}

    def csv(self) -> str:
        from sidecar.formats.tables.delimited import to_csv

        return to_csv(self.usability.by_query)


def _table(title: str, key: str, figures: pl.DataFrame) -> Table:
    rows = {str(row[key]): row for row in figures.iter_rows(named=True)}
    return figure_table(title, key.title(), rows, COLUMNS)
