"""Who rated how much, how raters agree, and where they differ."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from sidecar.errors import InputError
from sidecar.experiments.judge import with_index
from sidecar.formats.tables.source import extension
from sidecar.judgments.agreement import summarise, with_rater_names
from sidecar.judgments.files import combine, match_queries, read_judgments
from sidecar.judgments.report import RatingsReport, listed
from sidecar.judgments.sheets import allow_rewriting, require_blank, write_sheet
from sidecar.judgments.store import RatingStore
from sidecar.model import PAIR, Judgments
from sidecar.project.project import Project
from sidecar.wording import counted


def ratings(
    project: Project, files: Sequence[Path] = (), *, disputes: Path | None = None, export: Path | None = None
) -> RatingsReport:
    """Summarise the files or, without any, the project's judgments and the ratings in its history.

    `export` first brings a file up to date with the latter. `disputes` is a sheet to write.
    """
    if disputes and extension(disputes) == ".json":
        raise InputError(
            f"{disputes} would be a Quepid book, which cannot settle a dispute: use .csv or .xlsx"
        )
    if disputes:
        require_blank(disputes, project.settings.files)
    if export:
        export_ratings(project, export)
    judgments = _read(project, files) if files else all_ratings(project)
    if judgments is None or judgments.grades.is_empty():
        raise InputError("there is no rating: name a file of ratings that has a grade")
    summary = summarise(judgments.every_rating)
    queries = [*judgments.queries, *project.listed_queries]
    if disputes:
        others = pl.Series("other_ratings", map(listed, summary.disputes["ratings"].to_list()), pl.String)
        pairs = summary.disputes.select(*PAIR, others, settled=pl.lit("yes"))
        write_sheet(disputes, pairs, queries, with_index(project), project.settings.judge)
    return RatingsReport(summary, {query.id: query.text for query in queries})


def all_ratings(project: Project) -> Judgments:
    """The project's judgments, with the ratings in its history that are not exported yet."""
    in_files = project.inputs.judgments or _read(project, project.settings.judgments)
    return RatingStore(project.settings.history).over(in_files)


def export_ratings(project: Project, path: Path) -> None:
    allow_rewriting(path, project.settings.queries)
    exported = RatingStore(project.settings.history).export(path, project.settings.files)
    count = counted(exported.every_rating["grade"].count(), "rating")
    logging.getLogger(__name__).info("%s has %s: commit it, and list it under `judgments`", path, count)


def _read(project: Project, files: Sequence[Path]) -> Judgments | None:
    """Each file without a rater column counts as one rater, so files that disagree can be compared."""
    parts = []
    for path in files:
        part = match_queries(read_judgments(path, project.settings.files), project.listed_queries)
        parts.append(Judgments(part.grades, part.queries, with_rater_names(part.every_rating)))
    return combine(parts) if parts else None
