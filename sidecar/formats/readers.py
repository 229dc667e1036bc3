"""Detecting a file's format, and reading the file as a table."""

import re
from collections.abc import Callable
from pathlib import Path

from sidecar.errors import InputError
from sidecar.formats import saved_run
from sidecar.formats.tables import delimited, parquet, records, workbook
from sidecar.formats.tables.options import DEFAULTS, FileOptions
from sidecar.formats.tables.source import InputFile, TextTable, extension
from sidecar.formats.tools import quepid, rank_eval, ranklib, rre, topics, trec, workbench
from sidecar.wording import suggest

READERS: dict[str, Callable[[InputFile], TextTable]] = {
    "csv": delimited.read,
    "tsv": delimited.read,
    "beir": delimited.read,
    "xlsx": workbook.read,
    "parquet": parquet.read,
    "jsonl": records.read_lines,
    "json": records.read_document,
    "text": topics.read_list,
    "trec-topics": topics.read_topics,
    "trec-qrels": trec.read_qrels,
    "ranklib": ranklib.read,
    "quepid": quepid.read_json,
    "quepid-csv": quepid.read_csv,
    "rre": rre.read,
    "rank-eval": rank_eval.read,
    "workbench": workbench.read,
}
RUN_FORMATS = ("trec-run", "saved-run")

_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_THREE_CELLS = re.compile(r"[^\t ]+ [^\t]+\t[^\t ]+\t[^\t ]+")
_JSON_KEYS = {
    "rre": ("relevant_documents", "query_groups"),
    "workbench": workbench.LISTS,
    "quepid": ("query_doc_pairs", "case_name"),
    "rank-eval": ("requests",),
}


def recognise(source: InputFile, named: str | None = None) -> str:
    """The file's format, from its content, unless it is named."""
    if named not in (None, *READERS, *RUN_FORMATS):
        raise InputError(f"{named!r} is not a format: {suggest(named or '', [*READERS, *RUN_FORMATS])}")
    if binary := _MAGIC.get(source.magic):
        return named or binary
    if not source.head:
        raise source.error("the file is empty")
    if "\0" in source.head[0]:
        raise source.error("this is not text: save it as UTF-8, or name its encoding in `files.encoding`")
    return named or _json_format(source) or _text_format(source)


def _json_format(source: InputFile) -> str | None:
    first = source.head[0].strip()
    if rank_eval.REQUEST_LINE.match(first.encode()):
        return "rank-eval"
    is_json_lines = extension(source.path) in (".jsonl", ".ndjson")
    looks_like_json = re.match(r'\{\s*("|$)|\[\s*(\{|$)', first)
    if not (looks_like_json or is_json_lines or extension(source.path) == ".json"):
        return None
    if f'"{saved_run.MARKER}"' in first:
        return "saved-run"
    if first.startswith("{") and first.endswith("}") and source.head[1:]:
        return "jsonl"
    for name, keys in _JSON_KEYS.items():
        if any(f'"{key}"'.encode() in source.utf8 for key in keys):
            return name
    return "jsonl" if is_json_lines and not first.startswith("[") else "json"


def _text_format(source: InputFile) -> str:
    first = source.head[0].strip()
    lines = [line for line in source.head[:200] if not line.lstrip().startswith("#")]

    def mostly(pattern: re.Pattern[str]) -> bool:
        # Three cells between tabs are a query of two words, its document and its grade.
        fitting = [line for line in lines if pattern.fullmatch(line) and not _THREE_CELLS.fullmatch(line)]
        return 2 * len(fitting) >= len(lines) > 0

    if re.match(r"<(\?xml|!|top|\w++.*>$)", first, re.I):
        return "trec-topics"
    if first.startswith(quepid.CSV_HEADERS):
        return "quepid-csv"
    if delimited.has_header(source):
        return "csv"
    if mostly(ranklib.JUDGMENT) or ranklib.QUERY.match(first):
        return "ranklib"
    if mostly(trec.RUN_LINE):
        return "trec-run"
    if mostly(trec.QRELS_LINE):
        return "trec-qrels"
    by_extension = {".run": "trec-run", ".qrels": "trec-qrels"}.get(extension(source.path))
    return by_extension or ("csv" if delimited.is_delimited(source) else "text")


def table_of(source: InputFile, format: str) -> TextTable:
    if format in RUN_FORMATS:
        raise source.error("this is a run, not judgments or queries: check the order of the files")
    return READERS[format](source)


def read_table(path: Path, options: FileOptions = DEFAULTS, format: str | None = None) -> TextTable:
    """Any file as columns of text. The format is detected, unless it is named."""
    source = InputFile(path, options)
    return table_of(source, recognise(source, format))
