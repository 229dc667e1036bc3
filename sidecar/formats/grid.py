"""Finding the table in rows of cells, as a CSV file or a sheet holds them."""

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TypeAlias

import polars as pl

from sidecar.formats.columns import simplify
from sidecar.formats.source import LINE, Source, Table

log = logging.getLogger(__name__)

Row: TypeAlias = tuple[int, list[str]]
"""A row's line and its cells."""

HEADER_WITHIN = 30
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_ID = re.compile(r"[^\s\d]*\d\S*")


def to_grid(rows: Iterable[Row]) -> pl.DataFrame:
    """LINE and `cells`, a list. Built in batches, as a Python list a row takes many times the memory."""
    schema = pl.Schema({LINE: pl.UInt32, "cells": pl.List(pl.String)})
    batches, remaining = [schema.to_frame()], iter(rows)
    while batch := list(islice(remaining, 50_000)):
        cells = pl.Series([cell for _, row in batch for cell in row], dtype=pl.String)
        lines = pl.Series([line for line, row in batch for _ in row], dtype=pl.UInt32)
        batches.append(pl.DataFrame({LINE: lines, "cells": cells}).group_by(LINE, maintain_order=True).all())
    return pl.concat(batches)


def known_cells(source: Source, cells: Sequence[str]) -> int:
    return len({simplify(cell[:100]) for cell in cells} & source.known_names)


def find_header(source: Source, rows: Sequence[Row]) -> tuple[int, list[str]]:
    """The line after which the data starts, and the columns' names. `rows` are the first that are not blank."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    first_full = rows[filled.index(max(filled))]
    line, names = max(rows, key=lambda row: known_cells(source, row[1]))
    known = known_cells(source, names)
    # One usual name further down is as likely to be a query, unless a blank row sets it off from a title.
    set_off = line - 1 not in dict(rows)
    if known > 1 or (known and (set_off or line == first_full[0])):
        return line, names
    if guessed := _names_by_position([cells for _, cells in rows]):
        log.info(
            "%s has no header: its columns are read as %s", source.path, ", ".join(filter(None, guessed))
        )
        return 0, guessed
    return first_full


def _names_by_position(rows: list[list[str]]) -> list[str] | None:
    width = max(map(len, rows))
    has_ids = all(_ID.fullmatch(cells[0]) for cells in rows)
    if width == 1:
        return ["query"]
    if width == 2 and has_ids:
        return ["query_id", "query"]
    if len(rows[0]) > 2 and _NUMBER.fullmatch(rows[0][2]):
        return ["query_id" if has_ids else "query", "doc_id", "grade", *[""] * (width - 3)]
    return None


def top_rows(grid: pl.DataFrame) -> list[Row]:
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in grid.iter_rows())
    return list(islice((row for row in rows if any(row[1])), HEADER_WITHIN))


def table_from_grid(source: Source, grid: pl.DataFrame) -> Table:
    top = top_rows(grid)
    if not top:
        raise source.error("the file is empty")
    header_line, names = find_header(source, top)
    source.check_width(len(names))
    body = grid.filter(pl.col(LINE) > header_line)
    places = _places(source, names, header_line)
    cells = pl.col("cells")
    columns = [
        cells.list.get(place, null_on_oob=True).str.strip_chars().alias(name) for name, place in places
    ]
    frame = body.select(LINE, *(pl.when(column != "").then(column) for column in columns))
    table = Table(source, frame.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null())))
    beyond = cells.list.slice(len(names)).list.join("").str.strip_chars()
    table.refuse(
        body.filter(cells.list.len() > len(names)).filter(beyond != ""),
        f"there are more cells than the header's {len(names)}: quote a cell that holds the separator",
    )
    return table


def _places(source: Source, names: list[str], line: int) -> list[tuple[str, int]]:
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if name in places and simplify(name) in source.known_names:
            raise source.error(f"two columns are called {name!r}: rename one", line)
        if name:
            places[f"{name} ({place + 1})" if name in places else name] = place
    return list(places.items())
