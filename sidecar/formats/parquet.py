"""Parquet."""

import io

import polars as pl

from sidecar.formats.records import to_cell
from sidecar.formats.source import LINE, Source, Table

MAX_ROWS = 50_000_000


def read(source: Source) -> Table:
    try:
        if pl.scan_parquet(source.data).select(pl.len()).collect().item() > MAX_ROWS:
            raise source.error(f"there are over {MAX_ROWS:,} rows: split the file")
        return table_from_frame(source, pl.read_parquet(source.data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.error(f"this is not readable Parquet: {str(error).splitlines()[0]}") from error


def table_from_frame(source: Source, frame: pl.DataFrame) -> Table:
    source.check_width(frame.width)
    return Table(source, pl.DataFrame([_as_text(column) for column in frame]).with_row_index(LINE, 1), "row")


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return pl.Series(column.name, map(to_cell, column.to_list()), pl.String)
    if column.dtype.is_float():
        # pandas turns whole numbers into floats, and blanks into NaN, as soon as one is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).replace("", None)


def write(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()
