"""The whole story of one query: its request, its tokens, its results, and each document that is missing."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from sidecar.diagnosis.causes import LOOK_DOWN_TO, REMEDIES, Case, Cause, Finding
from sidecar.diagnosis.examiner import Examiner
from sidecar.diagnosis.explain import Score, explain_documents, explain_results, is_in_order
from sidecar.model import TOP, Json, Query
from sidecar.systems.base import System
from sidecar.systems.runner import Runner

NO_REQUEST = "{} is not one request to an index, so it has no request, tokens or scores to show."
REORDERED = "The results are not in the order of the request's scores: a later step reorders them."


class ScoredResult(Struct, frozen=True):
    """One result, with the engine's account of its score where there is one."""

    rank: int
    doc_id: str
    title: str
    grade: float | None
    score: float | None
    explanation: str | None


class Story(Struct, frozen=True):
    """What one system does with one query. `msgspec.to_builtins` makes it JSON.

    `tokens` are by field. `documents` are the relevant ones that miss the first page, best first, and
    `titles` and `explanations` are theirs, by id. `remedies` are by cause.
    """

    system: str
    query_id: str
    query: str
    request: Json | None
    tokens: dict[str, list[str]]
    results: list[ScoredResult]
    documents: list[Finding]
    titles: dict[str, str]
    explanations: dict[str, str]
    remedies: dict[Cause, str]
    notes: list[str]


def case_of(query: Query, ranking: Sequence[str], grades: Mapping[str, float], relevant_from: float) -> Case:
    """The case of the relevant documents that miss the first page, best first."""
    page = set(ranking[:TOP])
    missing = [doc_id for doc_id, grade in grades.items() if grade >= relevant_from and doc_id not in page]
    return Case(query, ranking, grades, sorted(missing, key=lambda doc_id: -grades[doc_id]))


def tell_story(
    system: System, query: Query, grades: Mapping[str, float], relevant_from: float = 1, size: int = TOP
) -> Story:
    """`grades` are the query's judgments, by document id, and may be empty. `size` results are shown."""
    with Runner() as runner:
        [run] = runner.run([system], [query], max(size, LOOK_DOWN_TO))
        case = case_of(query, run.to_dict()[query.id], grades, relevant_from)
        story = _story(Examiner(runner.pinned(system)), case, size)
        runner.check_unchanged()
    return story


def _story(examiner: Examiner, case: Case, size: int) -> Story:
    system, documents, sent = examiner.system, examiner.documents, examiner.sent(case.query)
    page = list(case.ranking[:size])
    findings = examiner.findings([case])
    titles = system.titles([*page, *case.doc_ids]) or {}
    scores: dict[str, Score] = {}
    tokens: dict[str, list[str]] = {}
    notes = []
    if sent and documents:
        scores = explain_results(documents.catalogue, sent, size)
        if not is_in_order(page, scores):
            notes.append(REORDERED)
        others = [doc_id for doc_id in (*page, *case.doc_ids) if doc_id not in scores]
        scores |= explain_documents(documents.catalogue, sent, others)
        fields = documents.fields(sent.matching.lookups)
        analysed = documents.tokens((field, case.query.text) for field in fields)
        tokens = {field: found for (field, _), found in analysed.items()}
    else:
        notes.append(NO_REQUEST.format(system.name))

    def result(rank: int, doc_id: str) -> ScoredResult:
        score = scores.get(doc_id)
        value, account = (score.value, score.account) if score else (None, None)
        return ScoredResult(rank, doc_id, titles.get(doc_id, ""), case.grades.get(doc_id), value, account)

    return Story(
        system=system.name,
        query_id=case.query.id,
        query=case.query.text,
        request=sent.request if sent else None,
        tokens=tokens,
        results=[result(rank, doc_id) for rank, doc_id in enumerate(page, 1)],
        documents=findings,
        titles={doc_id: titles[doc_id] for doc_id in case.doc_ids if doc_id in titles},
        explanations={doc_id: scores[doc_id].account for doc_id in case.doc_ids if doc_id in scores},
        remedies={finding.cause: REMEDIES[finding.cause] for finding in findings},
        notes=notes,
    )
