"""A log as a plain table: one row for each shown result, click or search."""

import logging
from collections import Counter
from collections.abc import Iterable

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.tables.columns import find_columns, simplify
from sidecar.formats.tables.source import LINE, TextTable
from sidecar.logs.reading.cells import (
    UNREADABLE_CONVERSIONS,
    UNREADABLE_POSITIONS,
    counts,
    flags,
    hashed,
    query_hashes,
    times,
    whole_numbers,
)
from sidecar.logs.reading.options import LOG_COLUMNS, LogOptions
from sidecar.logs.sessions.log import filter_rows
from sidecar.logs.sessions.rows import NOT_CLICKED, prepare_rows
from sidecar.progress import Advance

log = logging.getLogger(__name__)

# A log often has several of these, such as a session and a user, and the likeliest is always right.
_RANKED_ROLES = ("session_id", "search_id", "timestamp", "click_time")
_TOTAL_LABEL = r"(?i)^\W*((grand )?totals?|sum|summe|gesamt)\W*$"


def header_names(options: LogOptions) -> list[str]:
    return [*" ".join(LOG_COLUMNS.values()).split(), *options.columns.values()]


def read_rows(
    batches: Iterable[TextTable], options: LogOptions, skipped: Counter[str], advance: Advance
) -> pl.DataFrame:
    """The rows of one file, ready for `with_order`."""
    rows: list[pl.DataFrame] = []
    found: set[str] = set()
    for table in batches:
        candidates = _candidates(table, options)
        roles = {role: columns[0] for role, columns in candidates.items()}
        if not rows:
            choices = {role: candidates[role] for role in roles if role not in _RANKED_ROLES}
            table.note_choices(choices, "logs.columns")
            _warn_of_unused(table, candidates)
        found |= roles.keys()
        rows.append(_rows(table, roles, options, skipped))
        advance(table.frame.height)
    together = pl.concat(rows, rechunk=False)
    if "clicked" not in found and together["doc_id"].count():
        path = table.source.path
        log.warning("%s has no clicked column, so each row with a document counts as a click", path)
        together = together.with_columns(clicked=pl.col("doc_id").is_not_null())
    if "position" not in found and together.select(NOT_CLICKED.any()).item():
        raise _no_column(table, "position")
    prepared = prepare_rows(together, skipped)
    if "position" in found:
        unplaced = pl.col("doc_id").is_not_null() & pl.col("rank").is_null()
        skipped[UNREADABLE_POSITIONS] += prepared.select(unplaced.sum()).item()
    return prepared


def _warn_of_unused(table: TextTable, roles: dict[str, list[str]]) -> None:
    """Point out numbers that may be the counts of a table of queries, or the positions or clicks of a log."""
    wanted = ["position", "clicked"] if "doc_id" in roles else ["count"]
    has_searches = bool(roles.keys() & {"session_id", "search_id"})
    if "doc_id" not in roles and has_searches and table.frame[roles["query"][0]].is_duplicated().any():
        return
    if missing := [role for role in wanted if role not in roles]:
        known = set().union(*roles.values())
        table.warn_of_unused(table.unused(known, numeric=True), missing[0], "logs.columns")


def _candidates(table: TextTable, options: LogOptions) -> dict[str, list[str]]:
    chosen = {simplify(name) for name in options.columns.values()}
    roles = {}
    for role, usual in LOG_COLUMNS.items():
        names = [name for name in map(simplify, usual.split()) if name not in chosen]
        if role in options.columns:
            names = [options.columns[role]]
        if found := find_columns(table.header, names):
            roles[role] = found
    needed = ["query", *options.columns]
    if "clicked" in roles and roles.keys() & {"doc_id", "position"}:
        needed += ["doc_id", "search_id" if "search_id" in roles else "session_id"]
    if missing := [role for role in needed if role not in roles]:
        raise _no_column(table, missing[0])
    return roles


def _no_column(table: TextTable, role: str) -> InputError:
    return table.source.error(f"no {role} column: add {role}=NAME to `logs.columns`")


def _rows(
    table: TextTable, roles: dict[str, str], options: LogOptions, skipped: Counter[str]
) -> pl.DataFrame:
    cells = pl.DataFrame([table.frame[name].alias(role) for role, name in roles.items()])
    absent = [role for role in LOG_COLUMNS if role not in roles]
    cells = cells.with_columns(pl.lit(None, pl.String).alias(role) for role in absent)
    has_doc = pl.col("doc_id").is_not_null()
    has_id = pl.coalesce("session_id", "search_id").is_not_null()
    position = pl.col("position")
    cells = cells.with_columns(position=whole_numbers(cells["position"]))
    if roles.keys() & {"session_id", "search_id"} and "doc_id" in roles:
        cells = filter_rows(cells, has_id, skipped, "rows with no session id")
    cells = filter_rows(cells, pl.col("query").is_not_null(), skipped, "rows with no query text")
    has_position = (position > 0).fill_null(False)
    cells = filter_rows(cells, has_doc | ~has_position, skipped, "rows with no document id")
    converted = flags(cells["converted"])
    skipped[UNREADABLE_CONVERSIONS] += converted.null_count()
    converted = converted.fill_null(False)
    time = times(cells["timestamp"], options.time_format, skipped)
    click_time = times(cells["click_time"], options.time_format, skipped) if "click_time" in roles else time
    has_counts = "count" in roles and "doc_id" not in roles
    if has_counts:
        _refuse_second_table(table, roles["count"])
    rows = cells.select(
        session=hashed(pl.col("session_id")),
        search=pl.when(has_id).then(
            pl.struct("session_id", "search_id", query=query_hashes(cells["query"])).hash()
        ),
        query=pl.col("query").cast(pl.Categorical),
        time=time,
        count=counts(cells["count"]) if has_counts else pl.lit(1, pl.Int32),
        doc_id=_without_decimals(pl.col("doc_id")).cast(pl.Categorical),
        rank=pl.when(has_doc).then(position),
        clicked=flags(cells["clicked"]) | converted,
        converted=converted,
        click_time=click_time,
    )
    rows = filter_rows(rows, pl.col("count") > 0, skipped, "rows whose count is not a whole number above 0")
    if has_counts:
        rows = filter_rows(rows, ~_is_total(), skipped, "rows that are the total of the others")
    return filter_rows(
        rows, pl.col("clicked").is_not_null(), skipped, "rows whose clicked is neither yes nor no"
    )


def _is_total() -> pl.Expr:
    """People also search for "total", so such a row must count as many searches as all the others."""
    count = pl.col("count").cast(pl.Int64)
    return pl.col("query").cast(pl.String).str.contains(_TOTAL_LABEL) & (count >= count.sum() - count)


def _refuse_second_table(table: TextTable, count: str) -> None:
    """Analytics tools put several tables in one file. The rows of the next would be read as queries."""
    cells = table.frame.select(LINE, cell=table.frame[count])
    cell = pl.col("cell")
    is_heading = cell.str.contains(r"^\p{L}{4}\D*$") & ~cell.is_in([count, "NULL", "null", "None"])
    table.refuse(cells.filter(is_heading), "the count {cell!r} is not a number: keep one table in a file")


def _without_decimals(ids: pl.Expr) -> pl.Expr:
    """The ids without the ".0" that pandas adds to numeric ids when one is missing."""
    return pl.when(ids.str.contains(r"^\d+\.0$").all()).then(ids.str.strip_suffix(".0")).otherwise(ids)
