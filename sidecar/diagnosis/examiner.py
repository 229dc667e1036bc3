"""Finding the cause for each document that is not on the first page, for `diagnose` and the gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from sidecar.background import results_in_order
from sidecar.diagnosis.causes import Above, Case, Cause, Finding, NearWord
from sidecar.diagnosis.evidence.documents import Documents
from sidecar.diagnosis.evidence.near_words import near_words
from sidecar.diagnosis.evidence.probes import Probe, Sent, first_of_groups, probe, request_of
from sidecar.errors import ClusterError
from sidecar.model import TOP, Query
from sidecar.progress import progress
from sidecar.systems.base import System
from sidecar.wording import some

CASES_PER_TURN = 500


@dataclass
class _Evidence:
    """What is known about one document of one case. `obstacle` says why there is no `probe`."""

    case: Case
    doc_id: str
    sent: Sent | None = None
    probe: Probe | None = None
    obstacle: tuple[Cause, str] | None = None
    behind: str | None = None
    near_words: Sequence[NearWord] = ()
    unsearched: dict[str, list[str]] = field(default_factory=dict)
    has_text: bool = False

    @property
    def rank(self) -> int | None:
        ranking = self.case.ranking
        return ranking.index(self.doc_id) + 1 if self.doc_id in ranking else None


class Examiner:
    """Asks a system's index about documents. Give it the system as a Runner has pinned it."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.documents = Documents(system.catalogue) if system.catalogue else None
        self._sent: dict[str, Sent | None] = {}

    def sent(self, query: Query) -> Sent | None:
        """The query's request, which is made once: feedback and embedding cost round trips."""
        if query.id not in self._sent:
            self._sent[query.id] = request_of(self.system, query)
        return self._sent[query.id]

    def findings(self, cases: Sequence[Case]) -> list[Finding]:
        """A finding for each document of each case, in their order."""
        cases = [case for case in cases if case.doc_ids]
        findings: list[Finding] = []
        with progress(f"Diagnosing {self.system.name}", len(cases)) as advance:
            for start in range(0, len(cases), CASES_PER_TURN):
                turn = cases[start : start + CASES_PER_TURN]
                evidence = [_Evidence(case, doc_id) for case in turn for doc_id in case.doc_ids]
                if self.documents:
                    self._gather(self.documents, evidence)
                findings += map(_finding, evidence)
                advance(len(turn))
        return findings

    def _gather(self, documents: Documents, evidence: list[_Evidence]) -> None:
        documents.load(one.doc_id for one in evidence)
        _note_missing(documents, [one for one in evidence if one.doc_id not in documents.hits])
        by_query: dict[str, list[_Evidence]] = {}
        for one in evidence:
            if one.doc_id in documents.hits:
                by_query.setdefault(one.case.query.id, []).append(one)
        groups = list(by_query.values())
        calls = (partial(self.sent, group[0].case.query) for group in groups)
        at_once = documents.catalogue.target.cluster.settings.max_concurrent_searches
        # Only with feedback does a request wait for the cluster, which is worth a thread.
        requests = results_in_order(calls, at_once) if self.system.feedback else (call() for call in calls)
        asked = [(sent, group) for sent, group in zip(requests, groups, strict=True) if sent]
        probed = _note_probes(documents, asked)
        _note_groups(documents, probed)
        _note_words(documents, probed)


def _note_missing(documents: Documents, evidence: list[_Evidence]) -> None:
    name = documents.catalogue.target.index
    hidden = documents.hidden_by_alias(list(dict.fromkeys(one.doc_id for one in evidence)))
    for one in evidence:
        if hidden is None:
            one.obstacle = "unknown", f"is absent, or the alias {name!r} hides it; only its index can tell"
        elif one.doc_id in hidden:
            one.obstacle = "filtered", f"is excluded by the alias {name!r}"
        else:
            one.obstacle = "absent", "is not in the index"


_Probed = tuple[_Evidence, Sent, Probe]


def _note_probes(documents: Documents, asked: list[tuple[Sent, list[_Evidence]]]) -> list[_Probed]:
    wanted = [(sent, [one.doc_id for one in group]) for sent, group in asked]
    probed = []
    for (sent, group), probes in zip(asked, probe(documents.catalogue, wanted), strict=True):
        for one in group:
            one.sent = sent
            if isinstance(probes, ClusterError):
                one.obstacle = "unknown", f"could not be tested against the request: {probes}"
            elif one.doc_id in probes:
                one.probe = probes[one.doc_id]
                probed.append((one, sent, one.probe))
            elif sent.routing:
                one.obstacle = "filtered", f"is on a shard that the routing {sent.routing!r} leaves out"
            else:
                one.obstacle = "absent", "left the index during the run"
    return probed


def _note_groups(documents: Documents, probed: list[_Probed]) -> None:
    hidden = [
        (one, (sent, found.group))
        for one, sent, found in probed
        if sent.collapse_field and found.matches and one.rank is None
    ]
    firsts = first_of_groups(documents.catalogue, [group for _, group in hidden])
    for (one, _), first in zip(hidden, firsts, strict=True):
        one.behind = None if first == one.doc_id else first


def _note_words(documents: Documents, probed: list[_Probed]) -> None:
    # Where nothing lacks and nothing is shared, the analyser has dropped all the words.
    wanted = [
        (one, sent, found.lacks if found.lacks or found.shares_a_word else tuple(sent.words))
        for one, sent, found in probed
        if sent.matching.lookups and not (found.excluded_by or one.behind)
    ]
    near = near_words(documents, [(sent, one.doc_id, words) for one, sent, words in wanted])
    for (one, sent, words), found in zip(wanted, near, strict=True):
        lookups = sent.matching.lookups
        one.near_words = found
        one.has_text = bool(documents.fields(lookups) and documents.hits[one.doc_id].source)
        elsewhere = {word: documents.unsearched_with(one.doc_id, word, lookups) for word in words}
        one.unsearched = {word: keys for word, keys in elsewhere.items() if keys}


def _finding(evidence: _Evidence) -> Finding:
    case, found = evidence.case, evidence.probe
    cause, detail = _cause(evidence)
    return Finding(
        case.query.id,
        evidence.doc_id,
        cause,
        detail,
        grade=case.grades.get(evidence.doc_id),
        rank=evidence.rank,
        clauses=tuple(one.query for one in found.excluded_by) if found else (),
        behind=evidence.behind,
        above=_above(evidence) if cause == "outranked" else None,
        lacks=found.lacks if found and cause not in ("filtered", "collapsed") else (),
        near_words=tuple(evidence.near_words),
        unsearched=tuple(_unsearched_fields(evidence)),
    )


def _cause(evidence: _Evidence) -> tuple[Cause, str]:
    """The first cause that is true, and the evidence for it in words."""
    found, sent, fetched = evidence.probe, evidence.sent, len(evidence.case.ranking)
    if evidence.rank:
        return "outranked", _outranked(evidence, f"is at rank {evidence.rank}")
    if evidence.obstacle:
        return evidence.obstacle
    if found is None or sent is None:
        return "unknown", f"is not among the {fetched} results, and the system has no request to test"
    if found.excluded_by:
        return "filtered", " and ".join(map(str, found.excluded_by))
    if evidence.behind:
        return "collapsed", f"is hidden behind {evidence.behind!r}, which has the same {sent.collapse_field}"
    if found.matches and fetched < TOP:
        return "unknown", "matches the request, but a later step, such as a pipeline, removes it"
    if found.matches:
        return "outranked", _outranked(evidence, f"matches, below rank {fetched}")
    if not evidence.has_text:
        return "unknown", _why_words_are_unknown(sent)
    cause, detail = _word_cause(evidence, found, sent)
    notes = [detail, *_unsearched(evidence)]
    if sent.matching.has_vectors:
        notes.append("the vector search does not bring it up either")
    return cause, "; ".join(notes)


def _why_words_are_unknown(sent: Sent) -> str:
    if sent.matching.has_vectors:
        return "passes the filters, and the vector search does not bring it up"
    if sent.matching.lookups:
        return "passes the filters and does not match; its text cannot be read from `_source`"
    return "passes the filters and does not match; no text clause has the query's words"


def _word_cause(evidence: _Evidence, found: Probe, sent: Sent) -> tuple[Cause, str]:
    if forms := [word for word in evidence.near_words if word.kind == "form"]:
        return "analysis", "; ".join(map(_near, forms))
    if evidence.near_words:
        return "spelling", "; ".join(map(_near, evidence.near_words))
    if not found.shares_a_word:
        return "vocabulary", "has none of the words in the searched fields"
    if found.lacks:
        return "too_strict", f"has some of the words, but not {some(found.lacks)}"
    if sent.matching.has_min_score:
        return "too_strict", "has all the words, but the request demands more, such as its `min_score`"
    return "too_strict", "has all the words, but not in one field or in the order that the request demands"


def _near(word: NearWord) -> str:
    said = f"has {word.document_word!r} for {word.query_word!r}"
    if word.query_tokens is None or word.document_tokens is None:
        return said
    if word.query_tokens and word.query_tokens == word.document_tokens:
        return f"{said}, but {word.field} is a keyword field or has another analyser for searches"
    document, query = " ".join(word.document_tokens), " ".join(word.query_tokens)
    return f"{said} (tokens in {word.field}: [{document}] in the document, [{query}] in the query)"


def _unsearched(evidence: _Evidence) -> Iterator[str]:
    if fields := _unsearched_fields(evidence):
        yield f"has {some(list(evidence.unsearched))} only where it is not searched: {', '.join(fields)}"


def _unsearched_fields(evidence: _Evidence) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(evidence.unsearched.values())))


def _above(evidence: _Evidence) -> Above | None:
    grades = evidence.case.grades
    if evidence.doc_id not in grades:
        return None
    page = [grades.get(doc_id) for doc_id in evidence.case.ranking[:TOP]]
    worse = sum(grade is not None and grade < grades[evidence.doc_id] for grade in page)
    return Above(worse, page.count(None), len(page) - worse - page.count(None))


def _outranked(evidence: _Evidence, place: str) -> str:
    notes = [place]
    if evidence.sent and (sort := evidence.sent.sort):
        notes.append(f"the request sorts by {sort}")
    if above := _above(evidence):
        counts = {"judged worse": above.worse, "unjudged": above.unjudged, "as good or better": above.as_good}
        notes.append("the first page has " + ", ".join(f"{n} {name}" for name, n in counts.items() if n))
    return "; ".join([*notes, *map(_near, evidence.near_words), *_unsearched(evidence)])
