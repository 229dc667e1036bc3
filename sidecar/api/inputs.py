"""Judgments, queries and runs as Python programs hold them: paths, dicts and data frames."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.queries import all_queries, read_queries
from sidecar.formats.runs import read_run, run_in
from sidecar.formats.tables.options import FileOptions
from sidecar.formats.tables.parquet import table_from_frame
from sidecar.formats.tables.source import InputFile, TextTable
from sidecar.judgments.files import judgments_in, merge_judgments, read_judgments
from sidecar.model import Judgments, Query, Run
from sidecar.systems.function import ranked_ids


@runtime_checkable
class Frame(Protocol):
    """A polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, column: Any, /) -> Any: ...


File: TypeAlias = str | PathLike[str]
JudgmentsLike: TypeAlias = Judgments | File | Frame | Mapping[str, Mapping[str, float]] | list[Any]
QueriesLike: TypeAlias = File | Frame | Mapping[str, str] | Iterable[str | Query]
RunLike: TypeAlias = Run | File | Frame | Mapping[str, Iterable[str] | Mapping[str, float]]


def as_judgments(given: JudgmentsLike, options: FileOptions) -> Judgments:
    if isinstance(given, Judgments):
        return given
    if isinstance(given, str | PathLike):
        return read_judgments(Path(given), options)
    if isinstance(given, list) and given:
        return merge_judgments([as_judgments(part, options) for part in given])
    if isinstance(given, Mapping):
        given = _grades_frame(given)
    return judgments_in(_table(given, "the judgments", options))


def _grades_frame(judgments: Mapping[str, object]) -> pl.DataFrame:
    rows = []
    for query, grades in judgments.items():
        # A pandas series has items too, and is no Mapping.
        if not hasattr(grades, "items"):
            raise InputError(
                f"the judgments of {query!r} must be a dict from document ids to grades, "
                f"not {type(grades).__name__}"
            )
        for doc_id, grade in grades.items():
            rows.append([None if cell is None else str(cell) for cell in (query, doc_id, grade)])
    return pl.DataFrame(rows, dict.fromkeys(("query", "docid", "rating"), pl.String), orient="row")


def as_queries(given: QueriesLike, options: FileOptions) -> tuple[Query, ...]:
    if isinstance(given, str | PathLike):
        return read_queries(Path(given), options)
    if isinstance(given, Mapping):
        return tuple(Query(str(query_id), _text(text)) for query_id, text in given.items())
    if isinstance(given, Frame):
        return all_queries(_table(given, "the queries", options))
    queries = (query if isinstance(query, Query) else Query(_text(query), query) for query in given)
    return tuple({query.id: query for query in queries}.values())


def _text(query: object) -> str:
    if not isinstance(query, str):
        raise InputError(f"the text of a query must be a string, not {query!r}")
    return query


def as_run(given: RunLike, name: str | None, options: FileOptions) -> Run:
    """Without a name, a run keeps its own, and one that has none is called "run"."""
    if isinstance(given, str | PathLike):
        given = read_run(Path(given), options)
    if isinstance(given, Run):
        return replace(given, name=name or given.name)
    if isinstance(given, Mapping):
        return Run.from_dict(
            name or "run",
            {str(query): ranked_ids(hits, f"the ranking of {query!r}") for query, hits in given.items()},
        )
    return replace(run_in(_table(given, "the run", options)), name=name or "run")


def as_ids(given: Iterable[str]) -> list[str]:
    return ranked_ids([given] if isinstance(given, str) else list(given), "marks")


def _table(frame: object, name: str, options: FileOptions) -> TextTable:
    if not isinstance(frame, Frame):
        raise InputError(f"{name} must be a path, a dict or a data frame, not {type(frame).__name__}")
    if not isinstance(frame, pl.DataFrame):
        # polars' own conversion from pandas needs pyarrow.
        columns = {
            str(key): frame[key].astype(object).where(frame[key].notna(), None) for key in frame.columns
        }
        frame = pl.DataFrame({key: column.tolist() for key, column in columns.items()}, strict=False)
    return table_from_frame(InputFile(Path(name), options), frame)
