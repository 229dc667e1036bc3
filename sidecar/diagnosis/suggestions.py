"""Corrections and synonyms that the relevant documents support, and the file that an engine loads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec import Struct

from sidecar.cluster.indices import count_documents
from sidecar.diagnosis.causes import Case, Finding
from sidecar.diagnosis.evidence.clauses import Lookup
from sidecar.diagnosis.evidence.documents import Documents
from sidecar.diagnosis.evidence.near_words import COMMON
from sidecar.diagnosis.evidence.probes import count_matches
from sidecar.diagnosis.evidence.words import VOWEL_SIGNS, WORD, folded
from sidecar.diagnosis.examiner import Examiner

IN_A_WORD = "'’._-" + VOWEL_SIGNS
FEWEST_DOCUMENTS = 2
SHORTEST_WORD = 3
CANDIDATES_PER_WORD = 5
# A synonym is in at least this share of the relevant documents that lack the word ...
LEAST_AGREEMENT = 0.6
# ... and in no more than this share of the index, or than so many documents.
LARGEST_SHARE = 0.01
FEW_DOCUMENTS = 20


class Suggestion(Struct, frozen=True):
    """Words to search for as well when a query has `word`, and how many queries and documents show it."""

    kind: Literal["spelling", "form", "synonym"]
    word: str
    also: str
    queries: int
    documents: int


@dataclass(frozen=True)
class _Sighting:
    """A relevant document that lacks a word of its query."""

    finding: Finding
    lookups: tuple[Lookup, ...]
    words: Sequence[str]

    @cached_property
    def typed(self) -> frozenset[str]:
        return frozenset(map(folded, self.words))

    @property
    def phrase(self) -> str:
        """What to find a synonym for: the whole query if nothing matches, or else the one word that lacks.

        Where several words lack, nothing shows which of them another word stands for.
        """
        if self.finding.cause == "vocabulary":
            return _plain(" ".join(self.words))
        return _plain(self.finding.lacks[0]) if len(self.finding.lacks) == 1 else ""


def suggest(examiner: Examiner, cases: Sequence[Case], findings: Sequence[Finding]) -> list[Suggestion]:
    """One suggestion a word at most, those with the most evidence first."""
    if examiner.documents is None:
        return []
    queries = {case.query.id: case.query for case in cases}
    sightings = [
        _Sighting(finding, sent.matching.lookups, sent.words)
        for finding in findings
        if finding.lacks and (sent := examiner.sent(queries[finding.query_id]))
    ]
    best: dict[str, Suggestion] = {}
    found = [*_near_words(examiner.documents, sightings), *_synonyms(examiner.documents, sightings)]
    for suggestion in sorted(found, key=_most_evidence):
        best.setdefault(suggestion.word, suggestion)
    return sorted(best.values(), key=_most_evidence)


def synonyms_file(suggestions: Sequence[Suggestion]) -> str:
    """Solr's format. Each rule keeps the typed word, so whatever matched before still matches."""
    lines = ['# For a synonym_graph filter in a search analyser, with "lenient": true. Read each rule first.']
    for kind in ("spelling", "form", "synonym"):
        rules = [f"{one.word} => {one.word}, {one.also}" for one in suggestions if one.kind == kind]
        if rules:
            lines += ["", f"# {kind}", *rules]
    return "\n".join(lines) + "\n"


def _plain(text: str) -> str:
    """Lower-case words. What has a meaning in the file (commas, arrows, `#`) cannot pass."""
    kept = "".join(sign if sign.isalnum() or sign in IN_A_WORD else " " for sign in text.lower())
    return " ".join(word.strip("'’.-") for word in kept.split() if WORD.search(word))


def _most_evidence(suggestion: Suggestion) -> tuple[int, int, str]:
    return -suggestion.queries, -suggestion.documents, suggestion.word


def _queries(sightings: Iterable[_Sighting]) -> int:
    return len({one.finding.query_id for one in sightings})


def _documents(sightings: Iterable[_Sighting]) -> int:
    return len({one.finding.doc_id for one in sightings})


def _near_words(documents: Documents, sightings: Sequence[_Sighting]) -> Iterator[Suggestion]:
    shown_by: dict[tuple[str, str, str], list[_Sighting]] = defaultdict(list)
    for one in sightings:
        for near in one.finding.near_words:
            word, also = _plain(near.query_word), _plain(near.document_word)
            if word and also and word != also:
                shown_by[near.kind, word, also].append(one)
    typos = ((word, found[0].lookups) for (kind, word, _), found in shown_by.items() if kind == "typo")
    counts = count_matches(documents.catalogue, typos, COMMON)
    for (kind, word, also), found in shown_by.items():
        if kind == "form":
            yield Suggestion("form", word, also, _queries(found), _documents(found))
            continue
        # A word that some documents have may be a rare name, and one that many have is spelt right.
        count = counts[word, found[0].lookups]
        if count == 0 or (count < COMMON and _queries(found) > 1):
            yield Suggestion("spelling", word, also, _queries(found), _documents(found))


def _synonyms(documents: Documents, sightings: Sequence[_Sighting]) -> Iterator[Suggestion]:
    lacking: dict[str, list[_Sighting]] = defaultdict(list)
    for one in sightings:
        if len(one.phrase) >= SHORTEST_WORD and not one.finding.unsearched:
            lacking[one.phrase].append(one)
    # A word that most of its documents have in another form or spelling needs no synonym.
    candidates = {
        word: _used_in_place(documents, word, found)
        for word, found in lacking.items()
        if 2 * sum(bool(one.finding.near_words) for one in found) <= len(found)
    }
    words = [(also, found[0].lookups) for options in candidates.values() for also, found in options.items()]
    if not words:
        return
    most = max(FEW_DOCUMENTS, int(LARGEST_SHARE * count_documents(documents.catalogue.target)))
    counts = count_matches(documents.catalogue, words, most + 1)
    for word, options in candidates.items():
        for also, found in options.items():
            if 0 < counts[also, found[0].lookups] <= most:
                yield Suggestion("synonym", word, also, _queries(found), _documents(found))
                break


def _used_in_place(
    documents: Documents, word: str, sightings: Sequence[_Sighting]
) -> dict[str, list[_Sighting]]:
    """The words that most of the documents have and their queries lack: those in titles first."""
    least = max(FEWEST_DOCUMENTS, LEAST_AGREEMENT * _documents(sightings))
    if _documents(sightings) < least or _has_one_companion(word, sightings):
        return {}
    shown_by: dict[str, list[_Sighting]] = defaultdict(list)
    titles = {one.finding.doc_id: documents.title(one.finding.doc_id) for one in sightings}
    in_titles = Counter(also for title in titles.values() for also in set(WORD.findall(title.lower())))
    for one in sightings:
        doc_id = one.finding.doc_id
        for key, (written, _) in documents.text(doc_id, documents.searched(one.lookups)).words.items():
            if len(key) >= SHORTEST_WORD and key not in one.typed:
                shown_by[written.lower()].append(one)
    agreed = {also: count for also, found in shown_by.items() if (count := _documents(found)) >= least}
    # Documents that match a query's other words have much else in common, so only their titles count.
    if not any(one.finding.cause == "vocabulary" for one in sightings):
        agreed = {also: count for also, count in agreed.items() if in_titles[also] >= least}
    ranked = sorted(agreed, key=lambda also: (-in_titles[also], -agreed[also], -len(also)))
    return {also: shown_by[also] for also in ranked[:CANDIDATES_PER_WORD]}


def _has_one_companion(word: str, sightings: Sequence[_Sighting]) -> bool:
    """If "1967" is typed only beside "spider", what its documents share comes from "spider"."""
    always_typed = frozenset.intersection(*(one.typed for one in sightings))
    return bool(always_typed - set(map(folded, word.split())))
