"""What only a live system can add to a comparison: titles, and what became of the documents that fell."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from sidecar.diagnosis.causes import LOOK_DOWN_TO, Case, Finding
from sidecar.errors import SidecarError
from sidecar.evaluation.comparison import Candidate, RankingComparison
from sidecar.evaluation.reasons import Fate, Lost, Reason, ranking
from sidecar.model import Query
from sidecar.systems.base import System
from sidecar.systems.runner import Runner
from sidecar.systems.titles import find_titles

if TYPE_CHECKING:
    from sidecar.diagnosis.examiner import Examiner

log = logging.getLogger(__name__)


def describe(
    comparison: RankingComparison, systems: Mapping[str, System], *, explain: bool = False
) -> RankingComparison:
    """`systems` are the live sides, by the names of their runs. A failure here costs no verdict."""
    if explain and not systems:
        log.warning("only a live system can explain a score, and every side is a saved run")
    shown = {
        document.doc_id: None
        for candidate in comparison.candidates
        for reason in candidate.reasons
        for documents in (reason.baseline, reason.candidate, reason.lost)
        for document in documents
    }
    if not (systems and shown):
        return comparison
    # Saved runs are compared without loading the cluster's client.
    from sidecar.diagnosis.examiner import Examiner

    try:
        comparison = replace(comparison, titles=find_titles(systems.values(), shown))
        with Runner() as runner:
            asked = systems.keys() if explain else {one.name for one in comparison.candidates}
            examiners = {name: Examiner(runner.pinned(systems[name])) for name in systems if name in asked}
            candidates = tuple(
                _located(comparison, one, examiners[one.name]) if one.name in examiners else one
                for one in comparison.candidates
            )
            comparison = replace(comparison, candidates=candidates)
            return _explained(comparison, examiners) if explain else comparison
    except SidecarError as error:
        log.warning("the reasons are incomplete: %s", error)
        return comparison


def _located(comparison: RankingComparison, candidate: Candidate, examiner: "Examiner") -> Candidate:
    """A run is only as deep as its metrics need, so what fell out of it is looked for further down."""
    unranked = {
        reason.query_id: doc_ids
        for reason in candidate.reasons
        if (doc_ids := [lost.doc_id for lost in reason.lost if lost.now is None])
    }
    queries = [comparison.queries[query_id] for query_id in unranked]
    is_shallow = (candidate.run.depth or 0) < LOOK_DOWN_TO
    deep = examiner.system.run(queries, LOOK_DOWN_TO) if queries and is_shallow else candidate.run
    cases = [Case(query, ranking(deep, query.id), {}, unranked[query.id]) for query in queries]
    findings = {(one.query_id, one.doc_id): one for one in examiner.findings(cases)}

    def locate(reason: Reason, lost: Lost) -> Lost:
        finding = findings.get((reason.query_id, lost.doc_id))
        if finding is None:
            return lost
        if finding.rank:
            return replace(lost, now=finding.rank, fate="lower")
        among, fate = len(ranking(deep, reason.query_id)), _fate(finding, examiner)
        return replace(lost, among=among, fate=fate, cause=finding.cause, detail=finding.detail)

    reasons = (replace(one, lost=tuple(locate(one, lost) for lost in one.lost)) for one in candidate.reasons)
    return replace(candidate, reasons=tuple(reasons))


def _fate(finding: Finding, examiner: "Examiner") -> Fate:
    if finding.cause == "absent":
        return "gone"
    is_found = examiner.documents is not None and finding.doc_id in examiner.documents.hits
    return "indexed" if is_found or finding.cause == "filtered" else "unranked"


def _explained(comparison: RankingComparison, examiners: Mapping[str, "Examiner"]) -> RankingComparison:
    def explained(reason: Reason, candidate: str) -> Reason:
        query = comparison.queries.get(reason.query_id)
        if query is None or not reason.lost:
            return reason
        names = [name for name in (comparison.baseline.name, candidate) if name in examiners]
        accounts = [list(_accounts(examiners[name], query, reason)) for name in names]
        lost = (
            replace(one, explanations=tuple(zip(names, said, strict=True)))
            for one, *said in zip(reason.lost, *accounts, strict=True)
        )
        return replace(reason, lost=tuple(lost))

    candidates = (
        replace(one, reasons=tuple(explained(reason, one.name) for reason in one.reasons))
        for one in comparison.candidates
    )
    return replace(comparison, candidates=tuple(candidates))


def _accounts(examiner: "Examiner", query: Query, reason: Reason) -> Iterator[str]:
    """What one system makes of each lost document."""
    from sidecar.diagnosis.explain import explain_documents

    sent, documents = examiner.sent(query), examiner.documents
    doc_ids = [lost.doc_id for lost in reason.lost]
    if sent is None or documents is None:
        yield from ["cannot be explained, since it is not one request to an index"] * len(doc_ids)
        return
    documents.load(doc_ids)
    scores = explain_documents(documents.catalogue, sent, doc_ids)
    for doc_id in doc_ids:
        if doc_id in scores:
            yield scores[doc_id].account
        elif doc_id not in documents.hits:
            yield "does not have it"
        elif sent.matching.has_vectors:
            yield "does not match it by text, and a vector search cannot be explained for one document"
        else:
            yield "does not match it"
