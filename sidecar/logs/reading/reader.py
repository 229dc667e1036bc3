"""Interaction logs from any mix of sources, as one log."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.batches import read_batches
from sidecar.formats.io.text import stream_lines
from sidecar.formats.tables.options import DEFAULTS, FileOptions
from sidecar.formats.tables.source import extension
from sidecar.logs.reading import table as log_table
from sidecar.logs.reading import ubi
from sidecar.logs.reading.options import LogOptions
from sidecar.logs.sessions import events
from sidecar.logs.sessions.log import Log, concatenate, partitions
from sidecar.logs.sessions.rows import searches_from_rows, with_order
from sidecar.progress import progress

BINARY = (".parquet", ".xlsx", ".xls", ".xlsb", ".ods")
HEAD_LINES = 200


class LogReader:
    """Reads several sources into one log. They are joined last, because a session may span several."""

    def __init__(self, options: LogOptions) -> None:
        self._options = options
        self._skipped: Counter[str] = Counter()
        self._rows: list[pl.DataFrame] = []
        self._records: list[pl.DataFrame] = []

    def add_file(self, path: Path, options: FileOptions = DEFAULTS) -> None:
        is_text = extension(path) not in BINARY
        head = list(islice(stream_lines(path, options.encoding), HEAD_LINES)) if is_text else []
        with progress(f"Reading {path.name}", _estimate_lines(path, head)) as advance:
            if ubi.is_ubi(head):
                for block in ubi.read_blocks(path, head, options):
                    self.add_ubi([block])
                    advance(block.count(b"\n"))
            else:
                batches = read_batches(path, options, log_table.header_names(self._options))
                self._rows.append(log_table.read_rows(batches, self._options, self._skipped, advance))

    def add_ubi(self, blocks: Iterable[bytes]) -> None:
        self._records += (ubi.read_records(lines, self._options, self._skipped) for lines in blocks)

    def finish(self) -> Log:
        if not (self._rows or self._records):
            raise InputError("the log has no records: check its name and the time window")
        logs = []
        with progress("Finding searches", sum(map(len, self._rows + self._records))) as advance:
            if self._rows:
                for rows in partitions(with_order(_take(self._rows)), "search"):
                    logs.append(searches_from_rows(rows))
                    advance(rows.height)
            if self._records:
                for records in partitions(events.with_ranks(_take(self._records)), "query_id"):
                    logs.append(events.searches_from_events(records, self._skipped))
                    advance(records.height)
        return concatenate(logs, self._skipped)


def _estimate_lines(path: Path, head: list[str]) -> int | None:
    if not head or path.suffix == ".gz":
        return None
    return path.stat().st_size * len(head) // sum(map(len, head))


def _take(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The frames as one. The list is emptied, so that their memory is freed with the result."""
    together = pl.concat(frames, rechunk=False)
    frames.clear()
    return together
