"""Parsing grades, which may be numbers or names."""

import logging

import polars as pl

from sidecar.formats.tables.columns import NAMED_TOP
from sidecar.formats.tables.source import LINE, TextTable, to_numbers

log = logging.getLogger(__name__)

SCALES: tuple[dict[str, float], ...] = (
    {"relevant": 1, "not relevant": 0, "irrelevant": 0, "yes": 1, "no": 0, "true": 1, "false": 0},
    {"exact": 2, "partial": 1, "irrelevant": 0},
    {"exact": 3, "substitute": 2, "complement": 1, "irrelevant": 0},
    {"e": 3, "s": 2, "c": 1, "i": 0},
)


def parse_grades(table: TextTable, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their grades as numbers, and with NAMED_TOP if the grades are usual names."""
    cells = rows["grade"]
    distinct = cells.drop_nulls().unique()
    names = distinct.filter(to_numbers(distinct).is_null())
    if len(names):
        scale = table.source.options.grades
        if not scale and len(names) == len(distinct):
            scale = _usual_scale(table, names)
            rows = rows.with_columns(pl.lit(max(scale.values()), pl.Float64).alias(NAMED_TOP))
        numbers = {_fold(name): str(number) for name, number in scale.items()}
        cells = cells.replace({name: numbers.get(_fold(name), name) for name in names})
    fix = ": correct it, leave it blank if unjudged, or add NAME=NUMBER to `files.grades`"
    return rows.with_columns(table.numbers(cells, rows[LINE], fix))


def _fold(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _usual_scale(table: TextTable, names: pl.Series) -> dict[str, float]:
    """The scale that knows the most of the names, so that a misspelt one is what gets reported."""
    folded = set(map(_fold, names))
    scale = max(SCALES, key=lambda scale: len(folded & scale.keys()))
    if folded <= scale.keys():
        shown = ", ".join(f"{name}={number}" for name, number in scale.items() if name in folded)
        log.info("%s: grades are read as %s; `files.grades` gives others", table.source.path, shown)
    return scale
