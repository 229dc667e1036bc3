"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from sidecar.formats.grid import HEADER_WITHIN, Row, known_cells, table_from_grid, to_grid
from sidecar.formats.source import LINE, Source, Table, extension
from sidecar.formats.text import MAX_LINE

_SEPARATORS = "\t;,|"

# An apostrophe in front stops a spreadsheet from running a cell, and one at either end keeps a space
# there from being trimmed. Text that already looks guarded gains one more, so every text reads back.
_RISKY_START = r"'*[=+\-@\s]"
_RISKY_END = r"\s'*"


def find_separator(source: Source, lines: Sequence[str]) -> str:
    """The one that reveals a header, or else cuts the most lines into the same number of cells."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in lines[:HEADER_WITHIN]]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        known = max((known_cells(source, row) for row in rows if len(row) > 1), default=0)
        return known, max(widths.values(), default=0)

    best = max(_SEPARATORS, key=merit)
    # With a single column, a comma or a semicolon is part of the text.
    if not merit(best)[0] and any(known_cells(source, [line]) for line in lines[:1]):
        return "\t"
    return best


def split_rows(source: Source, lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_LINE)
    trimmed = (re.sub(r'" +(?=[\r\n]*$)', '"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise source.error(
            f"a quote is not closed ({error}): wrap the cell in quotes and double those inside it", line
        ) from error


def _split_plainly(source: Source, separator: str) -> pl.DataFrame:
    lines = pl.read_lines(source.utf8, name="cells", row_index_name=LINE, row_index_offset=1)
    return lines.with_columns(pl.col("cells").str.split(separator))


def _quotes_are_text(source: Source, separator: str) -> bool:
    """Most programs that write tabs quote nothing, which shows in a cell such as `"red" shoes`."""
    stray = rb'(?:^|\t)"(?:[^"]|"")*+(?:"(?! *(?:\t|$))|\Z)'
    return b'"' not in source.utf8 or (separator == "\t" and bool(re.search(stray, source.utf8, re.M)))


def read(source: Source, text: str | None = None) -> Table:
    separator = find_separator(source, source.head)
    if _quotes_are_text(source, separator):
        grid = _split_plainly(source, separator)
    else:
        grid = to_grid(split_rows(source, io.StringIO(text or source.text, newline=""), separator))
    table = table_from_grid(source, grid)
    cells = pl.exclude(LINE)
    frame = table.frame
    if b"'" in source.utf8:
        unguarded = cells.str.replace(f"^'({_RISKY_START})", "${1}").str.replace(f"({_RISKY_END})'$", "${1}")
        frame = frame.with_columns(unguarded)
    return replace(table, frame=frame, decimal_comma=separator == ";")


def is_delimited(source: Source) -> bool:
    """Whether a text file is a table, not a list of queries that may hold commas."""
    if extension(source.path) in (".csv", ".tsv"):
        return True
    lines = source.head[:HEADER_WITHIN]
    separator = find_separator(source, lines)
    has_header = any(known_cells(source, line.split(separator)) > 1 for line in lines)
    return has_header or all("\t" in line.strip() for line in lines)


def to_csv(frame: pl.DataFrame, separator: str = ",") -> str:
    """CSV in which no text can become a spreadsheet formula."""

    def guard(text: pl.Expr) -> pl.Expr:
        return text.str.replace(f"^{_RISKY_START}", "'${0}").str.replace(f"{_RISKY_END}$", "${0}'")

    names = pl.select(guard(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    guarded = frame.with_columns(guard(pl.col(pl.String))).rename(
        dict(zip(frame.columns, names, strict=True))
    )
    return guarded.write_csv(separator=separator)
