"""Parquet, and data frames in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl

from sidecar.formats.tables.records import to_cell
from sidecar.formats.tables.source import BATCH_ROWS, LINE, NARROW, InputFile, TextTable

MAX_ROWS = 50_000_000


@contextmanager
def _reading(source: InputFile) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.error(f"this is not readable Parquet: {str(error).splitlines()[0]}") from error


def read(source: InputFile) -> TextTable:
    with _reading(source):
        scan = pl.scan_parquet(source.data)
        rows = scan.select(pl.len()).collect().item()
        if rows > MAX_ROWS:
            raise source.error(f"there are over {MAX_ROWS:,} rows: split the file")
        source.check_width(len(scan.collect_schema()), rows)
        return table_from_frame(source, pl.read_parquet(source.data))


def read_batches(source: InputFile) -> Iterator[TextTable]:
    with _reading(source):
        first_row = 1
        scan = pl.scan_parquet(source.path, glob=False)
        rows = 5 * BATCH_ROWS * NARROW // max(NARROW, len(scan.collect_schema()))
        for frame in scan.collect_batches(chunk_size=rows):
            yield table_from_frame(source, frame, first_row)
            first_row += frame.height
    if first_row == 1:
        raise source.error("the file is empty")


def table_from_frame(source: InputFile, frame: pl.DataFrame, first_row: int = 1) -> TextTable:
    source.check_width(frame.width)
    text = pl.DataFrame([_as_text(column) for column in frame])
    return TextTable(source, text.with_row_index(LINE, first_row), "row")


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        # Impala and older versions of Hive store text without saying that it is text.
        with suppress(pl.exceptions.ComputeError):
            column = column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(column.name, map(to_cell, column.to_list()), pl.String)
    if column.dtype.is_float():
        # pandas turns whole numbers into floats, and blanks into NaN, as soon as one is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).replace("", None)


def write(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()
