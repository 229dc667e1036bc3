"""Judgments from files: reading one, matching its queries to ids, and merging several."""

import logging
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import polars as pl
from msgspec.structs import replace

from sidecar.formats.judgments import ratings_in
from sidecar.formats.queries import queries_in, read_queries
from sidecar.formats.readers import read_table
from sidecar.formats.tables.options import DEFAULTS, FileOptions
from sidecar.formats.tables.source import LINE, TextTable
from sidecar.judgments.resolve import ClashError, graded, resolve
from sidecar.judgments.scales import require_one_scale, scale_of
from sidecar.model import PAIR, Judgments, Query
from sidecar.spelling import normalise_all

log = logging.getLogger(__name__)


def read_judgments(path: Path, options: FileOptions = DEFAULTS) -> Judgments:
    """The judgments of a file in any format, or of a BEIR folder's test split."""
    if path.is_dir():
        judgments = read_judgments(path / "qrels" / "test.tsv", options)
        judged = set(judgments.query_ids)
        queries = tuple(query for query in read_queries(path, options) if query.id in judged)
        return Judgments(judgments.grades, queries, judgments.ratings)
    return judgments_in(read_table(path, options, options.format))


def read_sheet(path: Path, options: FileOptions = DEFAULTS) -> Judgments:
    """A file of ratings in which any grade may be blank."""
    return _resolved(read_table(path, options))


def judgments_in(table: TextTable) -> Judgments:
    judgments = _resolved(table)
    if judgments.grades.is_empty():
        log.warning("there are no grades in %s", table.source.path)
    return judgments


def _resolved(table: TextTable) -> Judgments:
    ratings = ratings_in(table)
    try:
        return resolve(ratings, queries_in(table))
    except ClashError as clash:
        later = clash.rows.head(1)
        same_rater = graded(ratings).join(later, [*PAIR, "rater", "source"], "semi", nulls_equal=True)
        table.refuse(
            later.select(LINE, *PAIR, "grade", "first"),
            "{doc_id!r} has the grade {grade:g} for {query_id!r}, but {first:g} at "
            f"{table.unit} {same_rater[LINE][0]}: remove one, or tell the raters apart in a rater column",
        )
        raise


def match_queries(judgments: Judgments, queries: Sequence[Query]) -> Judgments:
    """Replace each query text in the judgments by the id, or ids, of the queries with that text."""
    ids = {query.id for query in queries}
    by_text: dict[str, list[str]] = {}
    for query in _distinct(queries):
        by_text.setdefault(query.text, []).append(query.id)
    # TREC qrels read `red%20shoes` as `red shoes`, while a queries file keeps it as it is.
    by_text = {unquote(query.id): [query.id] for query in queries if "%" in query.id} | by_text
    keys = judgments.every_rating["query_id"].unique()
    moves = {key: by_text[key] for key in keys if key not in ids and key in by_text}
    if not moves:
        return judgments
    targets = pl.DataFrame({"query_id": list(moves), "__id__": list(moves.values())}).explode("__id__")
    ratings = judgments.every_rating.join(targets, "query_id", "left", maintain_order="left_right")
    ratings = ratings.with_columns(query_id=pl.coalesce("__id__", "query_id")).drop("__id__")
    moved = [replace(query, id=new) for query in judgments.queries for new in moves.get(query.id, [query.id])]
    return resolve(ratings, _distinct(moved))


def merge_judgments(parts: Sequence[Judgments]) -> Judgments:
    """The judgments of several files as one. They must be on one scale."""
    if len(parts) == 1:
        return parts[0]
    scales = list(filter(None, map(scale_of, parts)))
    require_one_scale(scales)
    top = max((scale.top for scale in scales), default=0)
    for scale in scales:
        if scale.top == 1 and top > 1:
            message = (
                "%s has no grade above 1, so its 1 counts as 1 of %g: check that the files use one scale"
            )
            log.warning(message, scale.name, top)
    return combine(parts)


def combine(parts: Sequence[Judgments]) -> Judgments:
    """The ratings of all parts, resolved together. A query's text in one part matches its id in another."""
    with_ids = {query.id: query for part in parts for query in part.queries if query.id != query.text}
    matched = [match_queries(part, list(with_ids.values())) for part in parts]
    _warn_of_spellings(matched)
    ratings = pl.concat((part.every_rating for part in matched), how="diagonal_relaxed")
    return resolve(ratings, _distinct([query for part in matched for query in part.queries]))


def _distinct(queries: Sequence[Query]) -> list[Query]:
    first: dict[str, Query] = {}
    for query in queries:
        first.setdefault(query.id, query)
    return list(first.values())


def _warn_of_spellings(parts: Sequence[Judgments]) -> None:
    """Warn if the files seem to spell one query in two ways."""
    spellings: dict[str, str] = {}
    for part in parts:
        ids = part.query_ids.to_list()
        own = set(ids)
        keys = normalise_all(ids).to_list()
        for key, query_id in zip(keys, ids, strict=True):
            earlier = spellings.get(key, query_id)
            if earlier not in own:
                log.warning("%r and %r are two queries: if they are one, use one spelling", earlier, query_id)
                break
        spellings.update(zip(keys, ids, strict=True))
