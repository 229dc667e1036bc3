"""A rater's turn: the next query of a task, with its documents as the rater sees them."""

import re
from collections.abc import Collection, Sequence
from zlib import crc32

import polars as pl
from msgspec import Struct

from sidecar.cluster.request.clauses import as_list
from sidecar.formats.io.text import read_text
from sidecar.judgments.documents import Documents, as_text, find_documents
from sidecar.judgments.judge.prompt import default_rubric
from sidecar.judgments.resolve import IS_SETTLED
from sidecar.judgments.settings import JudgeSettings
from sidecar.judgments.sheets import documents_in
from sidecar.model import PAIR, Json, Query
from sidecar.project.project import Project
from sidecar.service.judging.tasks import Task
from sidecar.systems.base import System

WEB_ADDRESS = re.compile(r"(https?:)?//[^/\s]", re.IGNORECASE)
LABELS = {
    1: ["Not relevant", "Relevant"],
    2: ["Wrong", "Close", "Exact"],
    3: ["Wrong", "Related", "Close", "Exact"],
}
"""A word for each grade of the built-in rubric, by the top grade."""


class OtherRating(Struct, frozen=True):
    rater: str
    grade: float


class DocumentToGrade(Struct, frozen=True):
    """A document, with its `fields` as pairs of a name and a text.

    `grade` is the rater's own. `ratings` are given only in a dispute.
    """

    id: str
    fields: list[tuple[str, str]]
    image: str | None
    grade: float | None
    ratings: list[OtherRating]


class Turn(Struct, frozen=True):
    """One query to grade, or none if nothing is left. `graded` counts the rater's among the `pairs`."""

    query: Query | None
    documents: list[DocumentToGrade]
    pairs: int
    graded: int
    top_grade: int
    labels: list[str]
    rubric: str


def next_turn(
    project: Project, task: Task, ratings: pl.DataFrame, rater: str, passed: Collection[str]
) -> Turn:
    """`ratings` are the stored ones. The rater does not want the queries whose ids are in `passed`."""
    settings, pool = project.settings.judge, task.pool()
    queries = {query.id: query for query in pool.queries}
    # Nobody can grade for a query whose text is not known.
    pairs = pool.pairs.filter(pl.col("query_id").is_in(list(queries)))
    pairs = _with_grades(pairs, ratings.filter(task.settles == IS_SETTLED), rater)
    query_id = _next_query(pairs.filter(~pl.col("query_id").is_in(list(passed))), rater)
    # The order of the ids tells nothing of the ranks or of the systems.
    rows = pairs.filter(pl.col("query_id").eq_missing(query_id)).sort("doc_id").to_dicts()

    doc_ids = [row["doc_id"] for row in rows]
    systems = project.systems(system.name for system in pool.systems)
    documents = dict(find_documents(systems, doc_ids, settings.fields))
    if pool.sheet:
        own_rows = pool.sheet.every_rating.filter(pl.col("doc_id").is_in(doc_ids))
        documents = dict(documents_in(own_rows, settings.fields)) | documents
    images = _images(systems, doc_ids, settings)

    def to_grade(row: Json) -> DocumentToGrade:
        fields = as_text(documents.get(row["doc_id"], {}), settings.max_characters)
        others = [OtherRating(**rating) for rating in row.get("ratings", ())]
        return DocumentToGrade(
            row["doc_id"], list(fields.items()), images.get(row["doc_id"]), row["grade"], others
        )

    return Turn(
        query=queries[query_id] if query_id else None,
        documents=[to_grade(row) for row in rows],
        pairs=pairs.height,
        graded=pairs["grade"].count(),
        top_grade=task.top_grade,
        labels=[] if settings.rubric else LABELS.get(task.top_grade, []),
        rubric=read_text(settings.rubric) if settings.rubric else default_rubric(task.top_grade),
    )


def _with_grades(pairs: pl.DataFrame, ratings: pl.DataFrame, rater: str) -> pl.DataFrame:
    """The pairs with the rater's own `grade`, and the number of their `raters`."""
    own_grade = pl.col("grade").filter(pl.col("rater") == rater).first()
    rated = ratings.group_by(PAIR).agg(grade=own_grade, raters=pl.len())
    return pairs.join(rated, PAIR, "left").with_columns(pl.col("raters").fill_null(0))


def _next_query(pairs: pl.DataFrame, rater: str) -> str | None:
    """A query that the rater has begun, or else one with the fewest raters.

    Each rater has a random order of their own, so those who work at once seldom get the same query.
    """
    grade = pl.col("grade")
    unfinished = (
        pairs.group_by("query_id")
        .agg(is_new=grade.count() == 0, raters=pl.mean("raters"), left=grade.null_count())
        .filter(pl.col("left") > 0)
        .sort("is_new", "raters", pl.col("query_id").hash(crc32(rater.encode())))
    )
    return next(iter(unfinished["query_id"]), None)


def _images(systems: Sequence[System], doc_ids: Sequence[str], settings: JudgeSettings) -> dict[str, str]:
    """Each document's first web address in `image_field`."""
    if not settings.image_field:
        return {}
    found: Documents = find_documents(systems, doc_ids, [settings.image_field])
    images = {}
    for doc_id, document in found.items():
        values = as_list(document[settings.image_field])
        if addresses := [one for one in values if isinstance(one, str) and WEB_ADDRESS.match(one)]:
            images[doc_id] = addresses[0]
    return images
