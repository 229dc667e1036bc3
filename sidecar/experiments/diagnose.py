"""Say why relevant documents miss the first page."""

import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from sidecar.diagnosis.causes import LOOK_DOWN_TO
from sidecar.diagnosis.examiner import Examiner
from sidecar.diagnosis.report import DiagnosisReport, StoryReport
from sidecar.diagnosis.story import case_of, tell_story
from sidecar.diagnosis.suggestions import suggest, synonyms_file
from sidecar.diagnosis.summary import summarise
from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.metrics.formulas import lack_a_threshold
from sidecar.evaluation.metrics.metric import depth_needed, parse_metric
from sidecar.evaluation.scores import score_runs
from sidecar.formats.io.guard import check_writable
from sidecar.formats.io.text import write_text
from sidecar.model import Json, Judgments, Query
from sidecar.project.project import Project
from sidecar.reports.origin import Origin
from sidecar.spelling import normalise, normalise_all
from sidecar.systems.base import System
from sidecar.systems.runner import Runner

log = logging.getLogger(__name__)

MAX_QUERIES = 2_000


def diagnose(
    project: Project,
    name: str,
    metric: str | None = None,
    *,
    max_queries: int = MAX_QUERIES,
    synonyms: Path | None = None,
) -> DiagnosisReport:
    """Diagnose the judged queries, or a sample of them. No metric means the gate's."""
    if metric:
        # A system ranks the judged documents below its depth only if a metric of the settings needs that.
        project = project.overridden({"metrics": [metric]})
    system, metric = _system(project, name), metric or project.settings.gate.metric
    depth = max(depth_needed([metric], project.depth), LOOK_DOWN_TO)
    if synonyms:
        check_writable(synonyms)
    judged = set(project.judgments.query_ids)
    queries = _sample([query for query in project.queries_to_run if query.id in judged], max_queries)
    is_sampled = pl.col("query_id").is_in([query.id for query in queries])
    judgments = Judgments(project.judgments.grades.filter(is_sampled))
    grades, relevant_from = _grades(judgments), _relevant_from(project, metric)

    with Runner() as runner:
        [run] = runner.run([system], queries, depth)
        evaluation = score_runs([run], judgments, [metric], queries, project.conventions, project.depth)
        evaluation.log_warnings()
        rankings = run.to_dict()
        cases = [case_of(query, rankings[query.id], grades[query.id], relevant_from) for query in queries]
        examiner = Examiner(runner.pinned(system))
        findings = examiner.findings(cases)
        causes = summarise(examiner, evaluation, cases, findings)
        suggestions = suggest(examiner, cases, findings)
        if documents := examiner.documents:
            examples = (example for cause in causes for example in cause.examples)
            documents.load(example.winner.doc_id for example in examples if example.winner)
        runner.check_unchanged()
    if synonyms:
        write_text(synonyms, synonyms_file(suggestions))

    [metric] = evaluation.metrics
    return DiagnosisReport(
        system=system.name,
        metric=metric,
        score=evaluation.systems[run.name].estimate(weights=evaluation.weights)[metric].mean,
        is_weighted=evaluation.weights is not None,
        judged_queries=len(judged),
        texts={query.id: query.text for query in queries},
        relevant=int((judgments.grades["grade"] >= relevant_from).sum()),
        causes=causes,
        findings=findings,
        suggestions=suggestions,
        titles={doc_id: documents.title(doc_id) for doc_id in documents.hits} if documents else {},
        evaluation=evaluation,
        origin=Origin.now(project.folder),
    )


def diagnose_query(project: Project, name: str, text: str, metric: str | None = None) -> StoryReport:
    """The story of the query that has this text or id. It need not be judged."""
    system, query = _system(project, name), _known_query(project, text)
    grades: dict[str, float] = {}
    if project.has_judgments:
        own = project.judgments.grades.filter(pl.col("query_id") == query.id)
        grades = dict(own.select("doc_id", "grade").iter_rows())
    if grades:
        relevant_from = _relevant_from(project, metric or project.settings.gate.metric)
        story = tell_story(system, query, grades, relevant_from)
    else:
        log.warning("%r has no judgments, so no document can be said to be missing", text)
        story = tell_story(system, query, {})
    return StoryReport(story, is_judged=bool(grades), origin=Origin.now(project.folder))


def explain_search(project: Project, query: Query, name: str | None, size: int) -> StoryReport:
    """One search with its request, its tokens and the account of each score. Judgments are not read."""
    system = _system(project, name or project.default_systems()[0])
    story = tell_story(system, query, {}, size=size)
    return StoryReport(story, is_judged=False, origin=Origin.now(project.folder))


def rendered_request(project: Project, query: Query, name: str | None) -> Json:
    """The request that a system sends for a query."""
    system = _system(project, name or project.default_systems()[0])
    request = system.request(query)
    if request is None:
        raise SettingsError(f"{system.name} is an endpoint or a function, and sends no request to an index")
    return request


def _system(project: Project, name: str) -> System:
    system = project.system(name)
    if system.uses_marks:
        raise SettingsError(f"{name} ranks by each user's marks: choose the system that it extends")
    return system


def _known_query(project: Project, text: str) -> Query:
    """A known query brings its parameters and its judgments."""
    known = project.queries
    spelt = normalise_all(query.text for query in known) == normalise(text)
    found = (
        [query for query in known if query.text == text]
        or [query for query in known if query.id == text]
        or [known[at] for at in spelt.arg_true()]
    )
    if len(found) > 1:
        ids = ", ".join(repr(query.id) for query in found[:10])
        log.warning("%d queries have this text, and the first is shown; give one's id: %s", len(found), ids)
    return found[0] if found else Query(text, text)


def _grades(judgments: Judgments) -> dict[str, dict[str, float]]:
    grades: dict[str, dict[str, float]] = {}
    for query_id, doc_id, grade in judgments.grades.select("query_id", "doc_id", "grade").iter_rows():
        grades.setdefault(query_id, {})[doc_id] = grade
    return grades


def _relevant_from(project: Project, metric: str) -> float:
    """The lowest relevant grade. Among fractions, nDCG counts every grade above 0, and so does this."""
    stated: float | None = dict(parse_metric(metric).parameters).get("rel", project.settings.relevant_from)
    if stated is not None:
        return stated
    grades = project.judgments.grades["grade"].to_numpy()
    return float(grades[grades > 0].min()) if lack_a_threshold(grades) else 1


def _sample(queries: Sequence[Query], size: int) -> Sequence[Query]:
    """Priority sampling: frequent queries are kept, and a rare one gets the weight of those left out."""
    if size < 1:
        raise InputError(f"max_queries is {size}: give 1 or more")
    if len(queries) <= size:
        return queries
    weights = np.array([query.weight for query in queries])
    priorities = weights / (1 - np.random.default_rng(0).random(len(queries)))
    order = np.argsort(-priorities, kind="stable")
    least = float(priorities[order[size]])
    kept = (queries[at] for at in sorted(order[:size]))
    return [msgspec.structs.replace(query, weight=max(query.weight, least)) for query in kept]
