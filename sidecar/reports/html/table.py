"""The query table of one system. Cells and filters are made here, and the script only arranges them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import polars as pl

from sidecar.evaluation.query_figures import query_figures
from sidecar.model import Json
from sidecar.reports.blocks import Table
from sidecar.reports.html.numbers import SCORE, signed
from sidecar.reports.html.panel import Panel
from sidecar.reports.html.queries import PageQueries
from sidecar.reports.reasons import document_name

ROWS_WITHOUT_SCRIPTS = 100
PERCENT = "{:.0%}".format

Choices: TypeAlias = dict[str, list[int]]
"""By the label of each choice of a filter, the rows that it keeps."""


@dataclass(frozen=True)
class Column:
    """A figure of each query, as text. `kind` has the CSS classes; a phone leaves out what is `extra`."""

    name: str
    kind: str
    cells: Sequence[str]


@dataclass(frozen=True)
class QueryTable:
    panel: Panel
    shared: PageQueries

    @cached_property
    def columns(self) -> dict[str, Column]:
        """By the key of each figure that was measured."""
        metrics = self._metrics
        formats: dict[str, tuple[str, str, Callable[[float], str]]] = {
            "was": ("Was", "extra", SCORE),
            **{metric: (metric, "", SCORE) for metric in metrics[:1]},
            "change": ("Change", "signed", signed),
            **{metric: (metric, "extra", SCORE) for metric in metrics[1:]},
            "overlap": ("Overlap", "extra" if metrics else "", PERCENT),
            "unjudged": ("Unjudged", "extra", str),
            "drift": ("Drift", "extra", PERCENT),
            "took_ms": ("ms", "extra", "{:,.0f}".format),
        }
        return {
            key: Column(name, kind, _cells(self._figures[key], form))
            for key, (name, kind, form) in formats.items()
            if self._has(key)
        }

    @cached_property
    def sorted_by(self) -> str:
        """The figure whose lowest values come first."""
        return next(key for key in ("change", *self._metrics, "overlap", "results") if key in self._figures)

    @cached_property
    def order(self) -> list[int]:
        worst_first = self._figures.sort(self.sorted_by, nulls_last=True, maintain_order=True)
        return worst_first["row"].to_list()

    @cached_property
    def filters(self) -> dict[str, Choices]:
        """By name, without the choices that keep no row."""
        tags, causes = defaultdict(list), defaultdict(list)
        for row, query in enumerate(self.shared.queries):
            for tag in set(query.tags):
                tags[tag].append(row)
        for query_id, missing in self.panel.missing.items():
            for cause in {document.cause for document in missing}:
                causes[cause].append(self.shared.rows[query_id])
        change = pl.col("change")
        results = {
            "no results": pl.col("results") == 0,
            "newly empty": pl.col("newly_empty"),
            "some unjudged": pl.col("unjudged") > 0,
        }
        if evaluation := self.shared.evaluation:
            results["query not judged"] = ~pl.col("query_id").is_in(evaluation.query_ids.implode())
        filters = {
            "Tag": dict(sorted(tags.items())),
            "Change": self._where({"worse": change < 0, "better": change > 0, "the same": change == 0}),
            "Results": self._where(results),
            "Cause": dict(sorted(causes.items())),
        }
        return {name: choices for name, choices in filters.items() if choices}

    @cached_property
    def labels(self) -> list[list[str]]:
        """The words beside each query: its tags, whether it has no results, and its causes."""
        labels = [list(query.tags) for query in self.shared.queries]
        empty = {"no results": self.filters.get("Results", {}).get("no results", [])}
        for label, rows in (empty | self.filters.get("Cause", {})).items():
            for row in rows:
                labels[row].append(label)
        return labels

    def rows_without_scripts(self) -> Iterator[tuple[int, Table | None]]:
        """The first rows, and those that the panel links to. These come with their rankings."""
        linked = {self.shared.rows.get(query_id) for query_id in self.panel.linked_queries()}
        for place, row in enumerate(self.order):
            if row in linked:
                yield row, self.shared.rankings(self.shared.queries[row].id, self.panel.runs[::-1])
            elif place < ROWS_WITHOUT_SCRIPTS:
                yield row, None

    def data(self) -> Json:
        titles = self.shared.titles
        missing = {
            self.shared.rows[query_id]: [
                (document_name(one.doc_id, titles), one.cause, one.detail) for one in found
            ]
            for query_id, found in self.panel.missing.items()
        }
        return {
            "sides": [self.shared.number(run) for run in self.panel.runs],
            "columns": list(self.columns.values()),
            "order": self.order,
            "filters": {name: list(choices.values()) for name, choices in self.filters.items()},
            "labels": self.labels,
            "missing": missing,
        }

    @property
    def _metrics(self) -> Sequence[str]:
        return self.shared.evaluation.metrics if self.shared.evaluation else ()

    @cached_property
    def _figures(self) -> pl.DataFrame:
        panel, evaluation = self.panel, self.shared.evaluation
        judgments = evaluation.judgments if evaluation else None
        figures = query_figures(self.shared.ids, panel.after, panel.before, panel.summary, judgments)
        return figures.with_row_index("row")

    def _has(self, key: str) -> bool:
        return key in self._figures and self._figures[key].count() > 0

    def _where(self, conditions: dict[str, pl.Expr]) -> Choices:
        choices = {
            label: self._figures.filter(condition)["row"].to_list()
            for label, condition in conditions.items()
            if self._has(condition.meta.root_names()[0])
        }
        return {label: rows for label, rows in choices.items() if rows}


def _cells(values: pl.Series, form: Callable[[float], str]) -> list[str]:
    return ["" if value is None else form(value) for value in values.to_list()]
