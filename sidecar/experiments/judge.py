"""Getting the results that have no judgment graded: in a sheet for people, or by the model of `[judge]`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from sidecar.errors import InputError, SettingsError
from sidecar.experiments.sides import Side, resolve
from sidecar.judgments import scales
from sidecar.judgments.documents import Documents, find_documents
from sidecar.judgments.files import match_queries, read_sheet
from sidecar.judgments.judge.grading import Grading, ModelGrader
from sidecar.judgments.judge.report import JudgeReport
from sidecar.judgments.pool import by_query, unjudged_top
from sidecar.judgments.resolve import SOURCE, graded, not_among, updated
from sidecar.judgments.sheets import (
    allow_rewriting,
    documents_in,
    existing_ratings,
    require_blank,
    write_ratings,
    write_sheet,
)
from sidecar.model import PAIR, TOP, Judgments, Query, Run
from sidecar.project.project import Project
from sidecar.systems.base import System
from sidecar.systems.runner import Runner


@dataclass(frozen=True)
class Pool:
    """Pairs to grade, the most useful first, with their queries and the systems that have their documents.

    `sheet` has all rows of the sheet that the pairs are the blanks of, if they are.
    """

    pairs: pl.DataFrame
    queries: Sequence[Query]
    systems: Sequence[System]
    sheet: Judgments | None = None


def judge(
    project: Project,
    sides: Sequence[Side],
    output: Path,
    *,
    top: int = TOP,
    limit: int | None = None,
    fill: Path | None = None,
) -> JudgeReport:
    """Grade the unjudged top results of the sides, or the blanks of the sheet `fill`, into `output`."""
    if not project.settings.judge.has_model:
        if fill:
            raise SettingsError("a sheet is filled by a model: give a `url` or a `function` under [judge]")
        return _write_blank(project, sides, output, top, limit)
    earlier = existing_ratings(output, project.settings.files)
    project = _without_judgments_in(project, output)
    pool = sheet_pool(project, fill, sides) if fill else None
    _require_no_loss(output, earlier, pool.sheet if pool else None)
    allow_rewriting(output, project.settings.queries)
    pool = pool or top_pool(project, sides, top)
    earlier = earlier and match_queries(earlier, pool.queries)
    grading = grade(project, pool, limit, earlier)

    rows = _output_rows(grading.judgments.every_rating, pool.sheet, earlier)
    earlier_queries = earlier.queries if earlier else ()
    write_ratings(output, rows, [*earlier_queries, *pool.queries])
    return JudgeReport(pool.pairs.height, pool.pairs["query_id"].n_unique(), grading)


def grade(
    project: Project, pool: Pool, limit: int | None = None, earlier: Judgments | None = None
) -> Grading:
    """Have the model of `[judge]` grade the pairs, and check it against the project's judgments by people."""
    settings = project.settings.judge
    shown = documents_in(pool.sheet.every_rating, settings.fields) if pool.sheet else {}

    def find(doc_ids: Iterable[str]) -> Documents:
        return find_documents(pool.systems, doc_ids, settings.fields) if pool.systems else shown

    judged = project.judgments_if_any
    grader = ModelGrader(settings, top_grade(project, pool), project.folder, project.settings.history, find)
    return grader.grade(pool.pairs, [*project.queries, *pool.queries], judged or pool.sheet, limit, earlier)


def top_grade(project: Project, pool: Pool) -> int:
    """The highest grade that a rater of the pool may give."""
    judged = project.judgments_if_any or pool.sheet
    return project.settings.judge.top_grade or scales.top_grade(judged)


def top_pool(project: Project, sides: Sequence[Side] = (), top: int = TOP) -> Pool:
    """The unjudged top results of systems or runs, for all known queries. No side means all systems."""
    found = [resolve(project, side) for side in sides or project.default_systems()]
    live = [side for side in found if isinstance(side, System)]
    runs = [side for side in found if isinstance(side, Run)]
    if live:
        if not project.queries:
            raise SettingsError("there is no query to run: set `queries`")
        with Runner() as runner:
            runs += runner.run(live, project.queries, top)
    pairs = unjudged_top(runs, project.judgments_if_any, top)
    queries = [*(query for run in runs for query in run.queries or ()), *project.queries]
    return Pool(pairs, queries, with_index(project, live))


def sheet_pool(project: Project, path: Path, sides: Sequence[Side] = ()) -> Pool:
    """The pairs of a sheet that have no grade in it. Without an index, the sheet's own columns are graded."""
    sheet = match_queries(read_sheet(path, project.settings.files), project.queries)
    pairs = sheet.every_rating.select(PAIR).unique(maintain_order=True)
    blanks = pairs.join(sheet.grades, PAIR, "anti", maintain_order="left")
    systems = with_index(project, project.systems(map(str, sides)))
    return Pool(blanks, [*sheet.queries, *project.queries], systems, sheet)


def with_index(project: Project, systems: Sequence[System] = ()) -> list[System]:
    """The systems in whose indices to look up documents: those given, or else the project's."""
    own = [system for system in systems if system.catalogue]
    return own or [system for system in project.systems(project.system_names) if system.catalogue]


def _write_blank(
    project: Project, sides: Sequence[Side], output: Path, top: int, limit: int | None
) -> JudgeReport:
    require_blank(output, project.settings.files)
    pool = top_pool(project, sides, top)
    pairs = by_query(pool.pairs[:limit])
    write_sheet(output, pairs, pool.queries, pool.systems, project.settings.judge)
    return JudgeReport(pairs.height, pairs["query_id"].n_unique())


def _output_rows(answers: pl.DataFrame, sheet: Judgments | None, earlier: Judgments | None) -> pl.DataFrame:
    """The answers, in the sheet's rows if there is one, and the output's earlier grades for other pairs."""
    rows = updated(sheet.every_rating, answers) if sheet else answers
    if earlier:
        replaced = pl.concat([answers.select(PAIR), graded(rows).select(PAIR)])
        kept = graded(earlier.every_rating).join(replaced, PAIR, "anti", maintain_order="left")
        rows = rows.join(kept, PAIR, "anti", maintain_order="left")
        rows = pl.concat([rows, kept], how="diagonal_relaxed")
    return rows if sheet else rows.sort(PAIR)


def _without_judgments_in(project: Project, output: Path) -> Project:
    """The output may be listed under `judgments`. Its pairs are pooled again, to renew outdated grades."""
    listed = project.settings.judgments
    others = [path for path in listed if path.resolve() != output.resolve()]
    return project.overridden({"judgments": others}) if len(others) < len(listed) else project


def _require_no_loss(output: Path, earlier: Judgments | None, sheet: Judgments | None) -> None:
    if earlier and sheet:
        earlier = match_queries(earlier, sheet.queries)
    if earlier and not_among(earlier.every_rating, sheet).filter(SOURCE != "model").height:
        raise InputError(
            f"{output} has grades that are not a model's, so it will not be replaced: name another file"
        )
