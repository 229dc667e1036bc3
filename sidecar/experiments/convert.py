"""Rewriting judgments, queries or a run in another format."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sidecar.errors import InputError
from sidecar.formats.queries import all_queries, read_queries
from sidecar.formats.readers import READERS, RUN_FORMATS, recognise, table_of
from sidecar.formats.runs import run_in, run_of
from sidecar.formats.tables.columns import simplify
from sidecar.formats.tables.options import FileOptions, Kind
from sidecar.formats.tables.source import InputFile, TextTable
from sidecar.formats.writers import EXTENSIONS, WRITERS, Content, Destination, write
from sidecar.judgments.files import judgments_in, match_queries, read_judgments
from sidecar.model import Judgments, Run
from sidecar.wording import counted

log = logging.getLogger(__name__)

_FROM_TABLE: dict[Kind, Callable[[TextTable], Content]] = {
    "judgments": judgments_in,
    "queries": all_queries,
    "run": run_in,
}


def convert(
    path: Path, to: Destination, options: FileOptions, kind: Kind | None = None, queries: Path | None = None
) -> None:
    """Rewrite a file in another format. `queries` adds texts to judgments that have only ids.

    A table keeps every rating, unless `options` names a rule by which to merge the raters.
    """
    kind, content = _read(path, to, options, kind)
    if queries:
        if not isinstance(content, Judgments):
            raise InputError(f"--queries works only with judgments, but {path} is read as {kind}")
        content = _with_queries(content, queries, options)
    if options.raters and isinstance(content, Judgments):
        content = Judgments(content.grades, content.queries)
    format = write(kind, content, to.path, to.format, to.index)
    log.info("wrote %s to %s as %s", _describe(content), to.path, format)


def describe_formats() -> str:
    lines = [f"{'Format':<13}Read and written, with the extensions that choose it for writing"]
    for format in (*READERS, *RUN_FORMATS):
        uses = [
            " ".join([kind, *(ending for ending, named in EXTENSIONS[kind].items() if named == format)])
            for kind, writers in WRITERS.items()
            if format in writers
        ]
        lines.append(f"{format:<13}{', '.join(uses) or 'read only'}")
    return "\n".join(lines)


def _read(path: Path, to: Destination, options: FileOptions, kind: Kind | None) -> tuple[Kind, Content]:
    if path.is_dir():
        if kind == "queries":
            return kind, read_queries(path, options)
        return "judgments", read_judgments(path, options)
    source = InputFile(path, options)
    format = recognise(source, options.format)
    if format in RUN_FORMATS and kind in (None, "run"):
        return "run", run_of(source, format)
    table = table_of(source, format)
    kind = kind or _kind_of(table, to)
    return kind, _FROM_TABLE[kind](table)


def _kind_of(table: TextTable, to: Destination) -> Kind:
    """The kind of content in the table. If its columns fit two kinds, the destination decides."""
    roles = table.roles
    if not roles.keys() & {"doc_id", "doc_ids", "grade", "rank"}:
        return "queries"
    if "grade" in roles:
        return "run" if "rank" in roles and to.kinds == ["run"] else "judgments"
    if roles.keys() & {"rank", "doc_ids"}:
        return "run"
    if "score" not in roles or simplify(roles["doc_id"]) == "corpusid":
        return "judgments"
    if to.kinds in (["judgments"], ["run"]):
        return to.kinds[0]
    raise table.source.error("its scores may be grades or a ranking: add --as judgments or --as run")


def _with_queries(judgments: Judgments, path: Path, options: FileOptions) -> Judgments:
    queries = read_queries(path, options)
    matched = match_queries(judgments, queries)
    known = {query.id: query for query in (*matched.queries, *queries)}
    if {query.id for query in queries}.isdisjoint(matched.query_ids):
        raise InputError(f"{path} has none of the judged queries: give the queries of these judgments")
    rated = matched.every_rating["query_id"].unique(maintain_order=True)
    wanted = dict.fromkeys([*rated, *(query.id for query in matched.queries)])
    return replace(matched, queries=tuple(known[query_id] for query_id in wanted if query_id in known))


def _describe(content: Content) -> str:
    if isinstance(content, Run):
        return f"a run of {counted(content.rankings.height)}"
    if isinstance(content, Judgments):
        return f"{counted(content.grades.height, 'judgment')} for {counted(len(content.query_ids))}"
    return counted(len(content))
