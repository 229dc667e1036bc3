"""Judgments and usability figures from a log."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.io.guard import check_writable, guarded, release
from sidecar.formats.judgments import write_judgments
from sidecar.formats.tables.options import FileOptions
from sidecar.judgments.files import merge_judgments, read_judgments
from sidecar.judgments.resolve import SOURCE, graded, not_among, resolve
from sidecar.logs.click_models.inference import Inference, infer, under_queries
from sidecar.logs.clicks_report import Written
from sidecar.logs.sessions.log import Log
from sidecar.logs.settings import LogSettings
from sidecar.model import GRADES, PAIR, Judgments, Query
from sidecar.progress import progress


def infer_judgments(log: Log, settings: LogSettings) -> Inference:
    with progress("Fitting click models"):
        inference = infer(log, settings.model, settings.prior, settings.min_evidence)
    if inference.judgments.grades.is_empty():
        raise InputError(
            f"none of the {inference.unjudged:,} pairs of a query and a document has the evidence of "
            f"{settings.min_evidence:g} looks or clicks: use a longer log, or lower `logs.min_evidence`"
        )
    for warning in inference.warnings:
        logging.getLogger(__name__).warning(warning)
    return inference


def write_inferred(
    inference: Inference, output: Path, people: Judgments | None, only: Sequence[Query] | None
) -> Written:
    """Write the inferred judgments, of `only` some queries if given, merged with those of `people`."""
    judgments = inference.judgments
    if only is not None:
        judgments = under_queries(judgments, only, keep_others=False)
        if judgments.grades.is_empty():
            raise InputError("the log has too little evidence on every query of --queries")
    if people:
        inferred = under_queries(judgments, people.queries)
        better = graded(people.every_rating).filter(SOURCE != "mark")
        needed = inferred.grades.join(better, PAIR, "anti", maintain_order="left")
        judgments = merge_judgments([people, Judgments(needed, inferred.queries)])
    write_judgments(judgments, output)
    return Written(output, judgments, inference)


def people_only(judgments: Judgments, known: Sequence[Query]) -> Judgments:
    """The ratings that are not from clicks, with their texts. What an earlier run inferred gives way."""
    ratings = _not_from_clicks(judgments)
    judged = set(ratings["query_id"])
    queries = tuple(query for query in known if query.id in judged)
    if len(queries) < len(judged):
        raise InputError(
            "the judgments have query ids but no texts, and a log has only texts: give --queries"
        )
    return resolve(ratings, queries)


def _not_from_clicks(judgments: Judgments) -> pl.DataFrame:
    ratings = graded(judgments.every_rating).filter(SOURCE != "clicks")
    return ratings.select(column for column in ratings if column.count() or column.name in GRADES)


def check_output(output: Path, people: Judgments | None, options: FileOptions) -> None:
    """New judgments may replace a file of judgments only if no other rating would be lost."""
    try:
        with guarded():
            present = read_judgments(output, options)
    except InputError:
        check_writable(output)
        return
    if not_among(_not_from_clicks(present), people).height:
        check_writable(output)
        raise InputError(
            f"{output} has judgments that are not marked as from clicks: choose another --output"
        )
    if present.from_clicks:
        release(output)
    check_writable(output)
