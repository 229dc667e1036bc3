"""The ratings in a table, and writing judgments."""

import logging
from pathlib import Path

import polars as pl

from sidecar.formats.grades import parse_grades
from sidecar.formats.queries import query_key
from sidecar.formats.tables.columns import DETAIL_NAMES, find_columns, simplify
from sidecar.formats.tables.layouts import free_name
from sidecar.formats.tables.source import LINE, TextTable, first_row, to_numbers
from sidecar.formats.writers import write
from sidecar.model import FILE, PAIR, Judgments

log = logging.getLogger(__name__)

# The last two are how databases export a blank.
_BLANKS = ("", "NULL", r"\N")
_RATER_WORDS = ("rater", "rating", "judge", "grade", "assessor", "annotator")
_SUSPECT_IDS = {
    r"^\s|\s$": "has a space at one end, which counts as part of it",
    r"^\d\.\d+[eE]\+?\d\d$": "looks like a long id that a spreadsheet rounded: format the column as text",
}


def write_judgments(judgments: Judgments, path: Path, format: str | None = None) -> None:
    write("judgments", judgments, path, format)


def ratings_in(table: TextTable) -> pl.DataFrame:
    """A row for each rating, blank ones included, with the table's other columns as text."""
    table.require("query", "query_id")
    table.require("doc_id")
    by_rater = _rater_columns(table)
    others = _other_columns(table, by_rater)
    rows = pl.concat(_rows(table, others, name) for name in by_rater) if by_rater else _rows(table, others)
    has_grade = pl.col("grade").is_not_null()
    rows = rows.with_columns(pl.when(~pl.col("grade").str.strip_chars().is_in(_BLANKS)).then("grade"))
    table.refuse(rows.filter(has_grade, pl.col("query_id").is_null()), "there is a grade but no query")
    table.refuse(rows.filter(has_grade, pl.col("doc_id").is_null()), "there is a grade but no document id")
    rows = rows.drop_nulls(PAIR)
    if by_rater:
        is_unrated_pair = pl.struct(PAIR).is_first_distinct() & ~has_grade.any().over(PAIR)
        rows = rows.filter(has_grade | is_unrated_pair).with_columns(pl.when(has_grade).then("rater"))
    rows = parse_grades(table, rows).with_columns(pl.lit(str(table.source.path)).alias(FILE))
    _warn_of_suspect_ids(table, rows)
    usual_rule = "quepid" if by_rater else table.raters
    if table.source.options.raters or (usual_rule != "mean" and rows["rater"].count()):
        rows = rows.with_columns(merge_rule=pl.lit(table.source.options.raters or usual_rule))
    return rows


def _rows(table: TextTable, others: list[pl.Series], rater: str | None = None) -> pl.DataFrame:
    grade = table.frame[rater or table.roles.get("grade") or table.roles["score"]]
    named = pl.lit(rater).alias("rater") if rater else table.column("rater")
    columns = (query_key(table), table.column("doc_id"), grade.alias("grade"), named, table.column("source"))
    return table.frame.select(LINE, *columns, *others)


def _other_columns(table: TextTable, by_rater: list[str]) -> list[pl.Series]:
    """The columns that are not read as a part of the rating or of its query."""
    roles = table.roles
    used = {roles.get(role) for role in ("query_id", "query", "doc_id", "rater", "source")}
    used |= {*by_rater, roles.get("grade", roles.get("score"))}
    names = [name for name in table.header if name not in used]
    names = [name for name in names if not name.lower().startswith(("param.", "params."))]
    new_names = {name: free_name(name, table.header) for name in names}
    for usual in DETAIL_NAMES:
        found = find_columns(names, [usual])
        if found and usual not in names:
            new_names[found[0]] = usual
    return [table.frame[name].alias(new_name) for name, new_name in new_names.items()]


def _rater_columns(table: TextTable) -> list[str]:
    """The raters' columns of a table that has no one column for the grade, as a Quepid book has."""
    chosen = table.source.options.columns.get("grade")
    if chosen and simplify(chosen) not in map(simplify, table.header):
        log.warning("%s has no column %r for the grade", table.source.path, chosen)
    if "grade" in table.roles:
        return []
    if "rank" in table.roles:
        raise table.source.error("it has ranks and no grades, like a run: check the order of the files")
    if "score" in table.roles:
        return []
    known = {*table.roles.values(), *find_columns(table.header, DETAIL_NAMES)}
    others = (table.frame[name] for name in table.header if name not in known)
    raters = [cells.name for cells in others if 2 * to_numbers(cells).count() > cells.count()]
    is_book = list(map(simplify, table.header[:2])) == ["query", "docid"]
    raters = [name for name in raters if is_book or any(word in name.lower() for word in _RATER_WORDS)]
    if not raters:
        table.require("grade")
    log.info("%s: these columns are read as raters' grades: %s", table.source.path, ", ".join(raters))
    return raters


def _warn_of_suspect_ids(table: TextTable, rows: pl.DataFrame) -> None:
    for pattern, problem in _SUSPECT_IDS.items():
        for name in PAIR:
            suspect = rows.filter(pl.col(name).str.contains(pattern))
            if suspect.height:
                row = first_row(suspect)
                log.warning("%s, %s %d: %r %s", table.source.path, table.unit, row[LINE], row[name], problem)
