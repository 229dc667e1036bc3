"""The findings of many queries, summed up by cause, with what each cause costs in the metric."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
from msgspec import Struct

from sidecar.diagnosis.causes import REMEDIES, Case, Cause, Finding
from sidecar.diagnosis.examiner import Examiner
from sidecar.diagnosis.explain import explain_documents, explain_results, is_in_order
from sidecar.evaluation.metrics.metric import LONGEST_CUTOFF, parse_metric
from sidecar.evaluation.scores import Evaluation, score_runs
from sidecar.model import TOP, Floats, Run
from sidecar.wording import EXAMPLES

MOST_PATTERNS = 5


class Winner(Struct, frozen=True):
    """The best result that is not judged as good as an outranked document, and how the two score."""

    doc_id: str
    rank: int
    explanation: str
    outranked_explanation: str | None


class Example(Struct, frozen=True, omit_defaults=True):
    """One document that shows a cause."""

    query_id: str
    query: str
    doc_id: str
    detail: str
    winner: Winner | None = None


class CauseSummary(Struct, frozen=True):
    """One cause over all queries. `at_stake` is what the metric's mean would gain if the cause were fixed.

    `patterns` counts the documents for the clauses, words and fields that recur most.
    """

    cause: Cause
    documents: int
    queries: int
    at_stake: float
    remedy: str
    patterns: dict[str, int]
    examples: list[Example]


def summarise(
    examiner: Examiner, evaluation: Evaluation, cases: Sequence[Case], findings: Sequence[Finding]
) -> list[CauseSummary]:
    """The causes that occur, the costliest first. `evaluation` has one system and one metric."""
    by_query = {case.query.id: case for case in cases}
    summaries = []
    for cause, remedy in REMEDIES.items():
        own = [finding for finding in findings if finding.cause == cause]
        if not own:
            continue
        gains = _gains(evaluation, by_query, own)
        weights = np.ones(len(gains)) if evaluation.weights is None else evaluation.weights
        costs = dict(zip(evaluation.query_ids, gains * weights, strict=True))
        best = {query_id: next(found) for query_id, found in groupby(own, lambda finding: finding.query_id)}
        shown = sorted(best.values(), key=lambda finding: -costs[finding.query_id])[:EXAMPLES]
        patterns = Counter(pattern for finding in own for pattern in _patterns(finding))
        fewest = 1 if cause == "filtered" else 2
        recurring = {name: count for name, count in patterns.most_common(MOST_PATTERNS) if count >= fewest}
        summaries.append(
            CauseSummary(
                cause,
                documents=len(own),
                queries=len(best),
                at_stake=float(np.average(gains, weights=weights)),
                remedy=remedy,
                patterns=recurring,
                examples=[_example(examiner, by_query[finding.query_id], finding) for finding in shown],
            )
        )
    return sorted(summaries, key=lambda summary: (-summary.at_stake, -summary.documents))


def _gains(evaluation: Evaluation, cases: Mapping[str, Case], findings: Sequence[Finding]) -> Floats:
    """For each query, the gain if each document stood just before the first result with a lower grade."""
    [scores], [metric] = evaluation.systems.values(), evaluation.metrics
    run, depth = scores.run, scores.depth
    if parse_metric(metric).skips_unjudged and run.ranks_all_judged:
        run, depth = run.with_judged_below(), LONGEST_CUTOFF
    rankings = run.to_dict()
    for finding in findings:
        grades, ranking = cases[finding.query_id].grades, rankings[finding.query_id]
        grade = grades[finding.doc_id]
        lower = (at for at, doc_id in enumerate(ranking) if doc_id not in grades or grades[doc_id] < grade)
        place = next(lower, len(ranking))
        if finding.doc_id not in ranking[:place]:
            below = [other for other in ranking[place:] if other != finding.doc_id]
            ranking[place:] = [finding.doc_id, *below]
    fixed = Run.from_dict("fixed", rankings, run.depth)
    rescored = score_runs([fixed], evaluation.judgments, [metric], (), evaluation.conventions, depth)
    return rescored.systems[fixed.name].values(metric) - scores.values(metric)


def _patterns(finding: Finding) -> Iterator[str]:
    if finding.cause == "filtered":
        yield finding.detail
    if finding.above and finding.above.worse:
        yield "is below a result that is judged worse"
    elif finding.above and finding.above.unjudged:
        yield "is below unjudged results, and none that is judged worse"
    elif finding.above:
        yield "is below results that are all as good"
    if finding.cause == "too_strict":
        yield from (f"lacks {word!r}" for word in finding.lacks)
    if finding.cause == "outranked":
        kinds = {"form": "has a word of the query in another form", "typo": "has a word within a typo"}
        yield from dict.fromkeys(kinds[word.kind] for word in finding.near_words)
    else:
        yield from (
            f"has {word.document_word.lower()!r} for {word.query_word!r}" for word in finding.near_words
        )
    yield from (f"has query words in the unsearched field {key}" for key in finding.unsearched)


def _example(examiner: Examiner, case: Case, finding: Finding) -> Example:
    winner = _winner(examiner, case, finding.doc_id) if finding.cause == "outranked" else None
    return Example(case.query.id, case.query.text, finding.doc_id, finding.detail, winner)


def _winner(examiner: Examiner, case: Case, doc_id: str) -> Winner | None:
    sent, catalogue = examiner.sent(case.query), examiner.system.catalogue
    if sent is None or catalogue is None:
        return None
    scores = explain_results(catalogue, sent, TOP)
    if not (scores and is_in_order(case.ranking, scores)):
        return None
    worse = (other for other in scores if case.grades.get(other, -np.inf) < case.grades[doc_id])
    winner = next(worse, case.ranking[0])
    own = explain_documents(catalogue, sent, [doc_id]).get(doc_id)
    rank = case.ranking.index(winner) + 1
    return Winner(winner, rank, scores[winner].account, own.account if own else None)
