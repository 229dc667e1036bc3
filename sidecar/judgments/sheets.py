"""Sheets: files of ratings that show the documents, and whose grades may be blank."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.io.guard import check_writable, guarded, release
from sidecar.formats.io.text import write_bytes
from sidecar.formats.tables.columns import DETAIL_NAMES, USUAL_NAMES
from sidecar.formats.tables.layouts import free_name, judgment_rows
from sidecar.formats.tables.options import FileOptions
from sidecar.formats.tables.records import indented
from sidecar.formats.tables.source import extension
from sidecar.formats.writers import TABLES
from sidecar.judgments.documents import TITLE, Documents, as_text, check_fields, find_documents
from sidecar.judgments.files import read_sheet
from sidecar.judgments.resolve import DETAILS
from sidecar.judgments.settings import JudgeSettings
from sidecar.model import GRADES, PAIR, Judgments, Query
from sidecar.systems.base import System
from sidecar.wording import counted

log = logging.getLogger(__name__)

_RESERVED = (*USUAL_NAMES, *DETAIL_NAMES, "time", "reason", "fingerprint", "other_ratings")


def field_columns(fields: Sequence[str]) -> dict[str, str]:
    """The column of a sheet for each field. A product's `rating` must not be read as a grade."""
    return {field: free_name(field, fields, _RESERVED) for field in fields or [TITLE]}


def with_documents(pairs: pl.DataFrame, documents: Documents, settings: JudgeSettings) -> pl.DataFrame:
    """The rows, with a column for each field after the pair."""
    texts = {doc_id: as_text(document, settings.max_characters) for doc_id, document in documents.items()}
    shown = [texts.get(doc_id, {}) for doc_id in pairs["doc_id"]]
    columns = [
        pl.Series(column, [document.get(field) for document in shown], pl.String)
        for field, column in field_columns(settings.fields).items()
    ]
    names = [column.name for column in columns]
    return pairs.with_columns(columns).select(*PAIR, *names, pl.exclude(*PAIR, *names))


def documents_in(sheet: pl.DataFrame, fields: Sequence[str]) -> Documents:
    """The documents as a sheet shows them."""
    columns = field_columns(fields)
    rows = sheet.iter_rows(named=True)
    return {row["doc_id"]: {field: row.get(column) for field, column in columns.items()} for row in rows}


def _check_name(path: Path) -> None:
    if extension(path).removeprefix(".") not in TABLES:
        endings = ", ".join(f".{name}" for name in TABLES)
        raise InputError(f"cannot write a sheet to {path}: end its name in one of {endings}")


def existing_ratings(path: Path, options: FileOptions) -> Judgments | None:
    """What a file that is about to be written holds now. Anything but ratings is refused."""
    _check_name(path)
    if not (path.is_file() and path.stat().st_size):
        return None
    try:
        with guarded():
            return read_sheet(path, options)
    except InputError as error:
        raise InputError(
            f"{path} is not a blank sheet or a file of ratings ({error}): name another file"
        ) from None


def require_blank(path: Path, options: FileOptions) -> None:
    """Before any search: the sheet can be written, and would replace nobody's work."""
    present = existing_ratings(path, options)
    if present and present.grades.height:
        raise InputError(f"{path} is not a blank sheet, so it will not be replaced: name another file")
    check_writable(path)


def allow_rewriting(path: Path, queries_file: Path | None) -> None:
    """Let a job write a file of ratings that it has read, and whose ratings it keeps."""
    if not (queries_file and queries_file.exists() and path.exists() and path.samefile(queries_file)):
        release(path)
    check_writable(path)


def write_ratings(path: Path, ratings: pl.DataFrame, queries: Iterable[Query]) -> None:
    """Write ratings as a table that has the id and the text of each query."""
    write_bytes(path, TABLES[extension(path).removeprefix(".")](_rows(ratings, queries)))


def write_sheet(
    path: Path,
    pairs: pl.DataFrame,
    queries: Iterable[Query],
    systems: Iterable[System],
    settings: JudgeSettings,
) -> None:
    """Write a blank sheet for the pairs, with their further columns. A .json file becomes a Quepid book."""
    documents = find_documents(systems, pairs["doc_id"], settings.fields)
    check_fields(documents, settings.fields)
    blank = with_documents(pairs, documents, settings).with_columns(grade=pl.lit(None, pl.Float64))
    if extension(path) == ".json":
        write_bytes(path, _quepid_book(_rows(blank, queries), field_columns(settings.fields)))
    else:
        write_ratings(path, blank, queries)
    advice = "grade them, and add the file to the judgments" if pairs.height else "nothing is left to grade"
    log.info("wrote %s to %s: %s", counted(pairs.height, "result"), path, advice)


def _rows(ratings: pl.DataFrame, queries: Iterable[Query]) -> pl.DataFrame:
    known = {query.id: query for query in queries}
    rated = tuple(known[query_id] for query_id in ratings["query_id"].unique() if query_id in known)
    unused = [name for name in DETAILS if name in ratings.columns and not ratings[name].count()]
    rows = judgment_rows(Judgments(GRADES.to_frame(), rated, ratings.drop(unused)))
    # A sheet has both columns even where they are equal, or where the texts are not known.
    text = pl.coalesce(name for name in ("query", "query_id") if name in rows.columns)
    query_id = pl.col("query_id" if "query_id" in rows.columns else "query")
    return rows.select(text.alias("query"), pl.exclude("query", "query_id"), query_id.alias("query_id"))


def _quepid_book(sheet: pl.DataFrame, fields: dict[str, str]) -> bytes:
    ranks = [name for name in ("candidate_rank", "baseline_rank") if name in sheet.columns]
    pairs = sheet.select(
        query_text="query",
        doc_id="docid",
        position=pl.coalesce(*ranks, pl.int_range(1, pl.len() + 1).over("query_id")),
        document_fields=pl.struct(
            pl.col(column).fill_null("").alias(field) for field, column in fields.items()
        ),
        judgements=[],
    )
    return indented({"name": "Unjudged results", "query_doc_pairs": pairs.to_dicts()})
