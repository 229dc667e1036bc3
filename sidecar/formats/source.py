"""A user's file, opened once, and the table that every format makes of it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.columns import KNOWN_NAMES, find_roles, simplify
from sidecar.formats.options import DEFAULTS, FileOptions, Raters
from sidecar.formats.text import decode, read_bytes

LINE = "__line__"
MAX_COLUMNS = 1000
_HEAD_BYTES = 64 * 1024


@dataclass(frozen=True)
class Source:
    """`header_names` are the simplified names by which a header is told from a title above it."""

    path: Path
    options: FileOptions = DEFAULTS
    header_names: Collection[str] = KNOWN_NAMES

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path)

    @cached_property
    def text(self) -> str:
        return decode(self.path, self.data, self.options.encoding)

    @cached_property
    def utf8(self) -> bytes:
        """The text for polars, with Unix line ends. A large run is ASCII, and is then not copied."""
        data = self.data if self.data.isascii() and not self.options.encoding else self.text.encode()
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank."""
        lines = self.utf8[:_HEAD_BYTES].decode(errors="ignore").split("\n")
        return [line for line in lines if line.strip()]

    @cached_property
    def known_names(self) -> set[str]:
        return {*self.header_names, *map(simplify, self.options.columns.values())}

    def error(self, cause: str, line: int | None = None, unit: str = "line") -> InputError:
        return InputError(f"{self.path}, {unit} {line}: {cause}" if line else f"{self.path}: {cause}")

    def check_width(self, columns: int) -> None:
        if columns > MAX_COLUMNS:
            raise self.error(f"there are over {MAX_COLUMNS:,} columns: keep those that are needed")


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class Table:
    """Columns of text under the file's own names, null where blank, and LINE: where each row stands.

    `unit` is what LINE counts. `raters` is how the tool that wrote the file merges its raters.
    """

    source: Source
    frame: pl.DataFrame
    unit: str = "line"
    decimal_comma: bool = False
    raters: Raters = "mean"

    @property
    def header(self) -> list[str]:
        return [name for name in self.frame.columns if name != LINE]

    @cached_property
    def roles(self) -> dict[str, str]:
        return find_roles(self.header, self.source.options.columns)

    def column(self, role: str) -> pl.Expr:
        """The column that plays a role, or nulls if none does."""
        return (pl.nth(self.frame.columns.index(self.roles[role])) if role in self.roles else _BLANK).alias(
            role
        )

    def with_frame(self, frame: pl.DataFrame) -> Self:
        return replace(self, frame=frame)

    def require(self, *roles: str) -> None:
        """Refuse a table that has a column for none of the roles."""
        if not self.roles.keys() & roles:
            raise self.source.error(
                f"no {roles[0]} column among {shorten(', '.join(self.header), 200)}: "
                f"name it with --column {roles[0]}=NAME, or under [files.columns] in the settings"
            )

    def refuse(self, rows: pl.DataFrame, cause: str) -> None:
        """Raise for the first of `rows`, if there is one. `cause` may name its columns in braces."""
        if rows.height:
            raise self.source.error(cause.format_map(first_row(rows)), rows[LINE][0], self.unit)

    def numbers(self, cells: pl.Series, lines: pl.Series, mend: str = "") -> pl.Series:
        """The cells as finite numbers, null where blank. The series' name says what they are."""
        values = to_numbers(cells)
        rows = pl.DataFrame({LINE: lines, "cell": cells, "value": values})
        cell = pl.col("cell")
        wrong = rows.filter(cell.is_not_null(), ~pl.col("value").is_finite().fill_null(False))
        self.refuse(wrong, f"the {cells.name} {{cell!r}} is not a number{mend}")
        if not self.decimal_comma:
            unclear = rows.filter(cell.str.contains(r"^-?[1-9]\d{0,2},\d{3}$"))
            self.refuse(
                unclear, "the comma in {cell!r} may mark thousands or decimals: drop it or use a point"
            )
        return values


_BLANK = pl.lit(None, pl.String)


def to_numbers(cells: pl.Series) -> pl.Series:
    """Numbers as people type them; null for anything else."""
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() == cells.null_count():
        return values
    plain = cells.str.normalize("NFKC").str.strip_chars().str.replace_many([",", "−"], [".", "-"])
    return plain.cast(pl.Float64, strict=False)


def first_row(rows: pl.DataFrame) -> dict[str, Any]:
    row = rows.row(0, named=True)
    return {name: shorten(value) if isinstance(value, str) else value for name, value in row.items()}


def shorten(text: str, length: int = 80) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
