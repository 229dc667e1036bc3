"""CSV and TSV, with whichever separator the file uses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from sidecar.formats.io.text import MAX_LINE
from sidecar.formats.tables.columns import find_roles
from sidecar.formats.tables.grid import COMMENT, HEADER_WITHIN, Row, known_cells, table_from_rows
from sidecar.formats.tables.source import LINE, InputFile, TextTable, extension

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"

# An apostrophe in front stops a spreadsheet from running a cell, and one at either end keeps a space
# there from being trimmed. Text that already looks guarded gains one more, so every text reads back.
_RISKY_START = r"'*[=+\-@\s]"
_RISKY_END = r"\s'*"


def _find_separator(source: InputFile) -> str:
    """The separator that gives a known header, or else the most lines with the same number of cells."""
    top = [line for line in source.head[:HEADER_WITHIN] if not COMMENT.match(line)] or source.head[:1]

    def score(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in top]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        known = max((known_cells(source, row) for row in rows if len(row) > 1), default=0)
        return known, max(widths.values(), default=0)

    best = max(_SEPARATORS, key=score)
    known, alike = score(best)
    # Under the header of a single column, a comma or a semicolon is part of the text.
    is_single = known + (2 * alike > len(top)) < 2 and any(map(_is_query_header, top))
    return _NO_SEPARATOR if is_single or (not known and _is_query_header(top[0])) else best


def _is_query_header(line: str) -> bool:
    return "query" in find_roles([line], {}) and not set(line).intersection(_SEPARATORS)


def _split_rows(source: InputFile, lines: Iterable[str], separator: str) -> Iterator[Row]:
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
    """LINE and the first cells of each line after the first `skip`."""
    # polars takes bytes that start with x^ for zlib.
    padded = data.startswith(b"x")
    return pl.read_csv(
        b"\n" + data if padded else data,
        has_header=False,
        separator=separator,
        quote_char=quote,
        schema=schema,
        skip_lines=skip + padded,
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        raise_if_empty=False,
    ).with_row_index(LINE, skip + 1)


def _quotes_are_text(source: InputFile, separator: str) -> bool:
    """Most programs that write tabs quote nothing, which shows in a cell such as `"red" shoes`."""
    if b'"' not in source.utf8:
        return True
    cell = rf' *(?:"(?:[^"]|"")*" *|[^" \r\n{separator}][^\r\n{separator}]*)?'
    return separator in ("\t", _NO_SEPARATOR) and not _all_cells_match(source, separator, cell)


def _is_regular(source: InputFile, separator: str) -> bool:
    """Whether each row is one line and has standard quoting, which polars needs."""
    return _all_cells_match(source, separator, rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{separator}]*)')


def _all_cells_match(source: InputFile, separator: str, cell: str) -> bool:
    return bool(pl.Series([source.text]).str.contains(rf"\A(?:{cell}[\r\n{separator}])*{cell}\z").item())


def read(source: InputFile) -> TextTable:
    separator = _find_separator(source)

    if _quotes_are_text(source, separator):
        rows = enumerate((line.decode().split(separator) for line in io.BytesIO(source.utf8)), 1)
        table = table_from_rows(source, rows, partial(split_cells, source.utf8, separator, None))
    else:
        split = partial(split_cells, source.utf8, separator, '"') if _is_regular(source, separator) else None
        table = table_from_rows(
            source, _split_rows(source, io.StringIO(source.text, newline=""), separator), split
        )
    frame = table.frame
    if b"'" in source.utf8:
        cells = pl.exclude(LINE).str.replace(f"^'({_RISKY_START})", "${1}")
        frame = frame.with_columns(cells.str.replace(f"({_RISKY_END})'$", "${1}"))
    return replace(table, frame=frame, decimal_comma=separator == ";")


def is_delimited(source: InputFile) -> bool:
    """Whether a file without a usual header is still a table, not a list of queries that may hold commas."""
    if extension(source.path) in (".csv", ".tsv"):
        return True
    top = source.head[:HEADER_WITHIN]
    return _is_query_header(top[0]) or all("\t" in line.strip() for line in top)


def has_header(source: InputFile) -> bool:
    top = [line for line in source.head[:HEADER_WITHIN] if not line.startswith("#")]
    if top and _is_query_header(top[0]):
        return True
    return any(known_cells(source, re.split(f"[{_SEPARATORS}]", line)) > 1 for line in top)


def to_csv(frame: pl.DataFrame, separator: str = ",") -> str:
    """CSV in which no text can become a spreadsheet formula."""

    def guard(text: pl.Expr) -> pl.Expr:
        return text.str.replace(f"^{_RISKY_START}", "'${0}").str.replace(f"{_RISKY_END}$", "${0}'")

    names = pl.select(guard(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    guarded = frame.with_columns(guard(pl.col(pl.String)))
    guarded.columns = names.to_list()
    return guarded.write_csv(separator=separator)
