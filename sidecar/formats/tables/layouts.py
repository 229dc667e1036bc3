"""Judgments, queries and runs as the rows and groups that writers need."""

from collections.abc import Collection, Iterator, Sequence
from math import floor

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.tables.columns import NAMED_TOP, find_roles, simplify
from sidecar.formats.tables.records import to_cell
from sidecar.formats.tables.source import LINE
from sidecar.model import FILE, Json, Judgments, Query, Run

_RATING_COLUMNS = ("query_id", "query", "docid", "rating", "rater", "source")


def free_name(name: str, taken: Collection[str], reserved: Collection[str] = ()) -> str:
    """A name for a further column of ratings, under which no reader takes it for one of the usual columns.

    `reserved` are more roles and names to keep clear of. A changed name is not among those `taken`.
    """
    roles = find_roles([name, *_RATING_COLUMNS], {})
    plays = {role for role, column in roles.items() if simplify(column) == simplify(name)}
    is_reserved = simplify(name) in map(simplify, reserved)
    if plays.isdisjoint([*_RATING_COLUMNS, "doc_id", "grade", *reserved]) and not is_reserved:
        return name
    name = f"other_{name}"
    while name in taken:
        name += "_"
    return name


def split_text(params: Json) -> tuple[str | None, Json]:
    """The query's text and the other parameters. The text is the only parameter, or has a usual name."""
    name = next(iter(params)) if len(params) == 1 else find_roles(params, {}).get("query")
    rest = {key: value for key, value in params.items() if key != name}
    return to_cell(params[name]) if name is not None else None, rest


def plain_grades(judgments: Judgments) -> pl.DataFrame:
    """The grades, as integers if all are whole."""
    return _plain(judgments.grades)


def _plain(rows: pl.DataFrame) -> pl.DataFrame:
    grade = rows["grade"]
    whole = ((grade == grade.round()) & (grade.abs() < 2**53)).all()
    return rows.with_columns(grade.cast(pl.Int64)) if whole else rows


def by_query(judgments: Judgments, whole: bool = False) -> Iterator[tuple[Query, dict[str, float]]]:
    """Each query with its grades by document. A query without a text gets its id as the text."""
    grades: dict[str, dict[str, float]] = {query.id: {} for query in judgments.queries}
    for query_id, doc_id, grade in plain_grades(judgments).select("query_id", "doc_id", "grade").iter_rows():
        grades.setdefault(query_id, {})[doc_id] = floor(grade + 0.5) if whole else grade
    known = {query.id: query for query in judgments.queries}
    return ((known.get(query_id) or Query(query_id, query_id), rated) for query_id, rated in grades.items())


def by_text(judgments: Judgments) -> dict[str, dict[str, float]]:
    """Grades by document under each query's text, for the formats that have no query ids."""
    ids: dict[str, str] = {}
    grades = {}
    for query, rated in by_query(judgments):
        if ids.setdefault(query.text, query.id) != query.id:
            raise InputError(
                f"the queries {ids[query.text]!r} and {query.id!r} have the same text, "
                "and this format has no ids to tell them apart: remove one"
            )
        grades[query.text] = rated
    return grades


def _query_columns(queries: Sequence[Query]) -> pl.DataFrame:
    schema = {"query_id": pl.String, "query": pl.String, "params": pl.String, "tags": pl.String}
    rows = [(q.id, q.text, to_cell(q.params or None), to_cell(q.tags or None), q.weight) for q in queries]
    frame = pl.DataFrame(rows, schema=schema | {"weight": pl.Float64}, orient="row")
    return frame.drop("weight") if (frame["weight"] == 1).all() else frame


def _without_unused_columns(frame: pl.DataFrame) -> pl.DataFrame:
    if frame["query_id"].equals(frame["query"]):
        frame = frame.drop("query_id")
    elif frame["query"].is_null().all():
        frame = frame.drop("query")
    optional = {"params", "tags", "weight", "rater", "source"}.intersection(frame.columns)
    return frame.drop(name for name in optional if frame[name].is_null().all())


def query_rows(queries: Sequence[Query]) -> pl.DataFrame:
    return _without_unused_columns(_query_columns(queries))


def judgment_rows(judgments: Judgments) -> pl.DataFrame:
    """One row for each rating, and one for each query without any, with Quepid's column names."""
    queries = _query_columns(judgments.queries)
    queries = queries.drop(name for name in ("params", "tags") if not queries[name].count())
    ratings = _plain(judgments.every_rating).drop(LINE, FILE, NAMED_TOP, strict=False)
    # Where such a column describes the queries, they have it already. Otherwise it describes the documents.
    roles = find_roles([*_RATING_COLUMNS, *ratings.columns], {})
    for role in roles.keys() & {"params", "tags", "weight"}:
        is_default = ratings[roles[role]].cast(pl.String).is_in(["{}", "[]", "1", "1.0"]).all()
        if role in queries.columns or is_default:
            ratings = ratings.drop(roles[role])
        elif role in ratings.columns and role != "weight":
            ratings = ratings.rename({role: free_name(role, ratings.columns, [role])})
    rows = ratings.join(queries, "query_id", "full", coalesce=True, maintain_order="left_right")
    first = ("query_id", "query", "doc_id", "grade")
    ordered = rows.select(*first, pl.exclude(first)).rename({"doc_id": "docid", "grade": "rating"})
    return _without_unused_columns(ordered)


def run_rows(run: Run) -> pl.DataFrame:
    """One row for each hit, and one with no document for each empty ranking."""
    rows = run.rankings.select("query_id").join(run.hits(), "query_id", "left", maintain_order="left_right")
    return rows.rename({"query_id": "query", "doc_id": "docid"})
