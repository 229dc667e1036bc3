"""Scoring systems, and runs that exist already."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sidecar.background import one_ahead
from sidecar.evaluation.metrics.metric import depth_needed
from sidecar.evaluation.scores import Evaluation, score_runs
from sidecar.experiments.sides import NO_OPTIONS, UNJUDGED_LIMIT, Needs, Options, run_sides
from sidecar.judgments.pool import by_query, unjudged_top
from sidecar.judgments.sheets import require_blank, write_sheet
from sidecar.model import TOP, Judgments, Run
from sidecar.project.project import Project
from sidecar.reports.evaluation import EvaluationReport
from sidecar.reports.origin import Origin
from sidecar.systems.runner import Runner


def evaluate(project: Project, names: Sequence[str] = (), options: Options = NO_OPTIONS) -> EvaluationReport:
    """Run the judged queries and score them. No name means every system that needs no marks."""
    needs = Needs(depth_needed(project.settings.metrics, project.depth))
    judgments = project.judgments
    if options.unjudged:
        require_blank(options.unjudged, project.settings.files)
    systems = project.systems(names or project.default_systems(with_marks=bool(options.simulate_marks)))
    with Runner() as runner:
        sides = run_sides(project, runner, systems, needs, options)
    evaluation = _scored(project, sides.runs, sides.judgments or judgments, project.depth)
    if options.unjudged:
        pairs = by_query(
            unjudged_top(sides.runs, judgments, TOP).head(options.unjudged_limit or UNJUDGED_LIMIT)
        )
        write_sheet(options.unjudged, pairs, project.queries, systems, project.settings.judge)
    titles = replace(sides, systems=list(systems)).titles
    return EvaluationReport(
        evaluation, titles, is_live=not options.simulate_marks, origin=Origin.now(project.folder)
    )


def score(project: Project, runs: Iterable[Run]) -> EvaluationReport:
    """Score saved runs, to their full depth unless the settings give one."""
    # A misspelt metric should not have to wait for a large file to be read.
    depth_needed(project.settings.metrics, project.depth)
    read_meanwhile = one_ahead(iter(runs))
    evaluation = _scored(project, read_meanwhile, project.judgments, project.settings.depth)
    return EvaluationReport(evaluation, origin=Origin.now(project.folder))


def _scored(project: Project, runs: Iterable[Run], judgments: Judgments, depth: int | None) -> Evaluation:
    metrics = project.settings.metrics
    evaluation = score_runs(runs, judgments, metrics, project.queries, project.conventions, depth)
    evaluation.log_warnings()
    return evaluation
