"""A user's file, opened once, and the table that every format is read into."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import SEEK_CUR, BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from msgspec.structs import replace

from sidecar.errors import InputError
from sidecar.formats.io.text import BLOCK_BYTES, decode, read_bytes, read_start, reading
from sidecar.formats.tables.columns import KNOWN_NAMES, find_candidates, simplify
from sidecar.formats.tables.options import DEFAULTS, FileOptions, Raters
from sidecar.wording import shorten, some

log = logging.getLogger(__name__)

LINE = "__line__"
MAX_COLUMNS = 1000
NARROW = 20
MAX_CELLS = 10_000_000
CELLS_PER_BYTE = 10
BATCH_ROWS = 50_000
_HEAD_BYTES = 64 * 1024


@dataclass(frozen=True)
class InputFile:
    """A file to read. `header_names` are more column names that help to find the header row."""

    path: Path
    options: FileOptions = DEFAULTS
    header_names: tuple[str, ...] = ()

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path)

    @cached_property
    def text(self) -> str:
        return decode(self.path, self.data, self.options.encoding)

    @cached_property
    def utf8(self) -> bytes:
        """The text for polars, with Unix line ends."""
        is_ready = self.data.isascii() and not self.options.encoding
        return _unix_lines(self.data if is_ready else self.text.encode())

    @cached_property
    def _plain_start(self) -> bytes | None:
        """The start of a large file of plain lines, which can be read without loading all of it."""
        start = read_start(self.path, _HEAD_BYTES)
        is_plain = len(start) == _HEAD_BYTES and start.isascii() and b"\n" in start and b"\0" not in start
        return start if is_plain and not self.options.encoding else None

    @property
    def magic(self) -> bytes:
        return (self._plain_start or self.data)[:4]

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank."""
        start = _unix_lines(self._plain_start) if self._plain_start else self.utf8[:_HEAD_BYTES]
        return [line for line in start.decode(errors="ignore").split("\n") if line.strip()]

    def lines(self) -> list[tuple[int, str]]:
        """Each line with its number."""
        return list(enumerate(self.utf8.decode().split("\n"), 1))

    def blocks(self) -> Iterator[bytes]:
        """`utf8`, some whole lines at a time."""
        with reading(self.path), self.path.open("rb") if self._plain_start else BytesIO(self.utf8) as stream:
            while block := _whole_lines(stream):
                is_ready = not self._plain_start or block.isascii()
                yield _unix_lines(block if is_ready else decode(self.path, block).encode())

    @cached_property
    def known_names(self) -> set[str]:
        return {*KNOWN_NAMES, *map(simplify, (*self.header_names, *self.options.columns.values()))}

    def error(self, cause: str, line: int | None = None, unit: str = "line") -> InputError:
        return InputError(f"{self.path}, {unit} {line}: {cause}" if line else f"{self.path}: {cause}")

    def excerpt(self, content: str, skipped: int = 0) -> "InputFile":
        return Excerpt(self.path, replace(self.options, encoding=None), self.header_names, content, skipped)

    def check_width(self, columns: int, rows: int = 0) -> None:
        """Refuse a table that is too wide. A blank cell takes memory, although it takes none of the file."""
        if columns > MAX_COLUMNS:
            raise self.error(f"there are over {MAX_COLUMNS:,} columns: keep those that are needed")
        cells = rows * columns
        if columns > NARROW and cells > MAX_CELLS and cells > CELLS_PER_BYTE * len(self.data):
            raise self.error(f"its {columns} columns are mostly blank or repeated: keep only those needed")


@dataclass(frozen=True)
class Excerpt(InputFile):
    """Text that is read as if it were the file. `skipped` lines of the file come before its data."""

    content: str = ""
    skipped: int = 0

    @cached_property
    def text(self) -> str:
        return self.content

    @cached_property
    def data(self) -> bytes:
        return self.content.encode()

    @cached_property
    def _plain_start(self) -> None:
        return None

    def error(self, cause: str, line: int | None = None, unit: str = "line") -> InputError:
        return super().error(cause, line and line + self.skipped, unit)


def _whole_lines(stream: BinaryIO) -> bytes:
    """The next block. Its end is found first, since adding the rest of a line would copy all of it."""
    start = stream.tell()
    stream.seek(BLOCK_BYTES, SEEK_CUR)
    stream.readline()
    length = stream.tell() - start
    stream.seek(start)
    return stream.read(length)


def _unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def text_schema(names: Iterable[str]) -> pl.Schema:
    return pl.Schema(dict.fromkeys(names, pl.String()))


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class TextTable:
    """A table of text under the file's own column names. A blank is null, and LINE numbers the rows.

    `unit` is what LINE counts. `raters` is how the tool that wrote the file merges its raters.
    """

    source: InputFile
    frame: pl.DataFrame
    unit: str = "line"
    decimal_comma: bool = False
    raters: Raters = "mean"
    has_header: bool = True

    @property
    def header(self) -> list[str]:
        return [name for name in self.frame.columns if name != LINE]

    @cached_property
    def roles(self) -> dict[str, str]:
        candidates = find_candidates(self.header, self.source.options.columns)
        self.note_choices(candidates)
        return {role: columns[0] for role, columns in candidates.items()}

    def note_choices(self, candidates: dict[str, list[str]], setting: str = "files.columns") -> None:
        """Say which columns are read, where there is no header or where two could play one role."""
        path = self.source.path
        if not self.has_header:
            log.info("%s has no header: its columns are read as %s", path, ", ".join(self.header))
        for role, (name, *others) in candidates.items():
            if rivals := [other for other in others if not self.frame[other].equals(self.frame[name])]:
                message = "%s: %r is read as %s, and not %s: to choose, add %s=NAME to `%s`"
                log.warning(message, path, name, role, some(rivals), role, setting)

    def unused(self, used: Iterable[str], *, numeric: bool) -> list[str]:
        """The other columns that hold numbers, or else those that hold words."""
        top = self.frame.head(1000).drop(LINE, *used)
        pattern = r"^[-+]?\d[\d\s.,']*(e-?\d+)?$" if numeric else r"^\D*\p{L}|\p{L}{3}"
        return [cells.name for cells in top if 2 * cells.str.contains(pattern).sum() > cells.count()]

    def warn_of_unused(self, names: list[str], role: str, setting: str = "files.columns") -> None:
        if names:
            message = "%s: there is no %s column, and %s is not used: to use it, add %s=NAME to `%s`"
            log.warning(message, self.source.path, role, some(names), role, setting)

    def column(self, role: str) -> pl.Expr:
        """The column that plays a role, or nulls if none does."""
        if role not in self.roles:
            return pl.lit(None, pl.String).alias(role)
        return pl.nth(self.frame.columns.index(self.roles[role])).alias(role)

    def require(self, *roles: str) -> None:
        """Refuse a table that has a column for none of the roles."""
        if not self.roles.keys() & roles:
            raise self.source.error(
                f"no {roles[0]} column among {shorten(', '.join(self.header), 200)}: "
                f"add {roles[0]}=NAME to `files.columns`"
            )

    def refuse(self, rows: pl.DataFrame, cause: str) -> None:
        """Raise for the first of `rows`, if there is one. `cause` may name its columns in braces."""
        if rows.height:
            raise self.source.error(cause.format_map(first_row(rows)), rows[LINE][0], self.unit)

    def numbers(self, cells: pl.Series, lines: pl.Series, fix: str = ": correct it") -> pl.Series:
        """The cells as finite numbers, null where blank. The series' name says what they are."""
        values = cells.cast(pl.Float64, strict=False)
        if values.is_finite().sum() == cells.count() and not self.decimal_comma:
            return values
        values = to_numbers(cells)
        rows = pl.DataFrame({LINE: lines, "cell": cells, "value": values})
        cell = pl.col("cell")
        wrong = rows.filter(cell.is_not_null(), ~pl.col("value").is_finite().fill_null(False))
        self.refuse(wrong, f"the {cells.name} {{cell!r}} is not a number{fix}")
        # With decimal commas, a point may separate thousands: in a count, or beside such commas.
        if not self.decimal_comma or cells.name == "weight" or cells.str.contains(",").any():
            mark = "." if self.decimal_comma else ","
            unclear = rows.filter(cell.str.contains(rf"^-?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"))
            self.refuse(
                unclear,
                "{cell!r} may have thousands or decimals: remove the separator, or add a decimal place",
            )
        return values


def to_numbers(cells: pl.Series) -> pl.Series:
    """Numbers as people type them; null for anything else."""
    text = cells.rename("value").str.normalize("NFKC").str.strip_chars()
    plain = text.str.replace_many([",", "−"], [".", "-"])
    return plain.cast(pl.Float64, strict=False).rename(cells.name)


def first_row(rows: pl.DataFrame) -> dict[str, Any]:
    row = rows.row(0, named=True)
    return {name: shorten(value) if isinstance(value, str) else value for name, value in row.items()}
