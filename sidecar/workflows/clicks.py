"""Judgments, usability figures and implicit feedback from interaction logs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from sidecar.clicks.implicit import earlier_and_later, marks_for, marks_from_log
from sidecar.clicks.inference import Inference, infer, under_queries
from sidecar.clicks.log import Log
from sidecar.clicks.sampling import frequencies
from sidecar.clicks.usability import Usability, usability
from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.comparison import Comparison, compare_runs
from sidecar.evaluation.metrics import depth_needed
from sidecar.formats.grades import PAIR
from sidecar.formats.judgments import merge_judgments, read_judgments, write_judgments
from sidecar.formats.matching import match_queries
from sidecar.model import Judgments, Marks, Query
from sidecar.progress import progress
from sidecar.reports.clicks import ClicksReport, Written
from sidecar.settings.logs import LogSettings
from sidecar.workflows.logs import read_log, refuse_to_replace
from sidecar.workflows.project import Project

FEEDBACK_QUERIES = 1000


def usability_of(project: Project) -> Usability | None:
    """None where no logs are configured."""
    return usability(read_log(project)) if _has_logs(project) else None


def marks_of(project: Project) -> Marks:
    """Implicit marks by normalised query text, and none where no logs are configured."""
    return marks_from_log(read_log(project)) if _has_logs(project) else {}


def _has_logs(project: Project) -> bool:
    logs = project.settings.logs
    return bool(logs and (logs.files or logs.indices))


def study_clicks(
    project: Project,
    settings: LogSettings,
    output: Path | None = None,
    *,
    people: Path | None = None,
    only_listed: bool = False,
) -> ClicksReport:
    """Judgments are inferred only if there is an `output` for them.

    `people` is a file of judgments to merge with. `only_listed` keeps to the project's queries file.
    """
    if output is None and (people or only_listed):
        raise SettingsError("--judgments and --queries shape the judgments that are written: give --output")
    if output:
        _protect(project, output, settings.files, people)
    theirs = _by_people(project, people) if people else None
    log = read_log(project, settings)
    with progress("Measuring usability"):
        report = ClicksReport(log.skipped, usability(log))
    if output is None:
        return report
    inference = judge(log, settings)
    judgments = inference.judgments
    if only_listed:
        judgments = under_queries(judgments, project.listed_queries, keep_others=False)
        if judgments.grades.is_empty():
            raise InputError(
                f"no query of {project.settings.queries} has enough clicks in the log to be judged"
            )
    if theirs:
        judgments = _merged(theirs, under_queries(judgments, theirs.queries))
    write_judgments(judgments, output)
    return replace(report, written=Written(output, judgments, inference))


def judge(log: Log, settings: LogSettings) -> Inference:
    with progress("Fitting click models"):
        inference = infer(log, settings.model, settings.prior, settings.min_evidence)
    if inference.judgments.grades.is_empty():
        raise InputError(
            f"none of the {inference.unjudged:,} pairs of a query and a document has the evidence of "
            f"{settings.min_evidence:g} looks or clicks: use a longer log, or lower --min-evidence"
        )
    for warning in inference.warnings:
        logging.getLogger(__name__).warning(warning)
    return inference


def _by_people(project: Project, path: Path) -> Judgments:
    """What an earlier run inferred from clicks gives way to this one."""
    judgments = match_queries(read_judgments(path, project.settings.files), project.listed_queries)
    grades = judgments.grades
    if judgments.from_clicks:
        grades = grades.filter(pl.col("source").ne_missing("clicks"))
    judged = set(grades["query_id"])
    known = {query.id: query for query in (*judgments.queries, *project.listed_queries) if query.id in judged}
    if judged - known.keys():
        raise InputError(f"{path} has query ids without their text, which a log goes by: give --queries")
    return Judgments(grades, tuple(known.values()))


def _merged(theirs: Judgments, inferred: Judgments) -> Judgments:
    merged = merge_judgments([theirs, inferred])
    evidence = inferred.grades.drop("grade")
    grades = merged.grades.select(*PAIR, "grade", pl.selectors.by_name("source", require_all=False))
    if "source" in grades.columns:
        grades = grades.join(evidence, on=[*PAIR, "source"], how="left", maintain_order="left")
    return replace(merged, grades=grades)


def _protect(project: Project, output: Path, logs: Sequence[Path], people: Path | None) -> None:
    """Only a file that holds nothing but earlier inferences may be replaced unread."""
    if not output.is_file() or not output.stat().st_size or (people and people.resolve() == output.resolve()):
        return
    refuse_to_replace(output, logs)
    try:
        grades = read_judgments(output, project.settings.files).grades
    except InputError:
        return
    if grades.height and ("source" not in grades.columns or grades["source"].has_nulls()):
        raise InputError(
            f"{output} holds judgments that are not marked as from clicks: keep them with "
            f"--judgments {output}, or choose another --output"
        )


def try_feedback(project: Project, settings: LogSettings, name: str) -> Comparison:
    """A system with the marks of the log's earlier half against itself without, judged by the later half."""
    if not project.system_settings(name).uses_marks:
        raise SettingsError(f'{name} does not use marks: give it feedback = {{ source = "marks" }}')
    earlier, later = earlier_and_later(read_log(project, settings))
    judgments = judge(later, settings).judgments
    texts = frequencies(later).filter(pl.col("query").is_in(judgments.query_ids.implode()))["query"]
    queries = [Query(text, text) for text in texts.head(FEEDBACK_QUERIES)]
    judgments = under_queries(judgments, queries, keep_others=False)
    metrics, system = project.settings.metrics, project.system(name)
    depth = depth_needed(metrics, project.settings.depth)
    plain = replace(system.run(queries, depth, {}), name=f"{name} without marks")
    marked = system.run(queries, depth, marks_for(queries, marks_from_log(earlier)))
    comparison = compare_runs(plain, [marked], judgments, metrics, queries, project.conventions, depth)
    return comparison.tested("t", 0)
