"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from sidecar.formats.grid import HEADER_WITHIN, Row, Split, known_cells, table_from_rows
from sidecar.formats.source import LINE, Source, Table, extension, text_schema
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


def split_cells(
    data: bytes, separator: str, quote: str | None, schema: pl.Schema, skip: int = 0
) -> pl.DataFrame:
    """LINE and the first cells of each line after the first `skip`, null where they do not fit their type."""
    # polars takes bytes that start with x^ for zlib.
    shield = data.startswith(b"x")
    return pl.read_csv(
        b"\n" + data if shield else data,
        has_header=False,
        separator=separator,
        quote_char=quote,
        schema=schema,
        skip_lines=skip + shield,
        ignore_errors=True,
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        raise_if_empty=False,
    ).with_row_index(LINE, skip + 1)


def _quotes_are_text(source: Source, separator: str) -> bool:
    """Most programs that write tabs quote nothing, which shows in a cell such as `"red" shoes`."""
    stray = rb'(?:^|\t)"(?:[^"]|"")*+(?:"(?! *(?:\t|$))|\Z)'
    return b'"' not in source.utf8 or (separator == "\t" and bool(re.search(stray, source.utf8, re.M)))


def _is_regular(text: str, separator: str) -> bool:
    """Whether each row is one line and is quoted by the book, which polars needs."""
    cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{separator}]*)'
    return bool(pl.Series([text]).str.contains(rf"\A(?:{cell}[\r\n{separator}])*{cell}\z").item())


def read(source: Source) -> Table:
    separator = find_separator(source, source.head)

    def by_polars(quote: str | None) -> Split:
        return lambda names, skip: split_cells(source.utf8, separator, quote, text_schema(names), skip)

    rows: Iterator[Row]
    split: Split | None
    if _quotes_are_text(source, separator):
        rows = enumerate((line.decode().split(separator) for line in io.BytesIO(source.utf8)), 1)
        split = by_polars(None)
    else:
        rows = split_rows(source, io.StringIO(source.text, newline=""), separator)
        split = by_polars('"') if _is_regular(source.text, separator) else None
    table = table_from_rows(source, rows, split)
    frame = table.frame
    if b"'" in source.utf8:
        cells = pl.exclude(LINE).str.replace(f"^'({_RISKY_START})", "${1}")
        frame = frame.with_columns(cells.str.replace(f"({_RISKY_END})'$", "${1}"))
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
