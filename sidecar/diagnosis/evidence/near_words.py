"""For the words of a query that a document does not match, the words that it has in their place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from string import punctuation

from msgspec.structs import replace

from sidecar.diagnosis.causes import NearWord
from sidecar.diagnosis.evidence.documents import Documents
from sidecar.diagnosis.evidence.probes import Sent, count_matches
from sidecar.diagnosis.evidence.words import folded, spellings

# A word that so many documents have is a word of its own: "horse" is no typo of "house".
COMMON = 5


@dataclass(frozen=True)
class _Candidate:
    """A near word, and the test that it must pass, given how many documents have each of its two words."""

    word: NearWord
    test: Callable[[NearWord, int, int], bool] | None = None


def near_words(
    documents: Documents, wanted: Sequence[tuple[Sent, str, Sequence[str]]]
) -> list[list[NearWord]]:
    """For each request, document and lacking words, one near word for each word that has any."""
    found = [
        (sent.matching.lookups, list(_candidates(documents, sent, doc_id, lacks)))
        for sent, doc_id, lacks in wanted
    ]
    doubtful = (
        (word, lookups)
        for lookups, candidates in found
        for one in candidates
        if one.test
        for word in (one.word.query_word, one.word.document_word)
    )
    counts = count_matches(documents.catalogue, doubtful, COMMON)
    forms = [one.word for _, candidates in found for one in candidates if one.word.kind == "form"]
    tokens = documents.tokens(
        (one.field, word) for one in forms for word in (one.query_word, one.document_word)
    )
    chosen = []
    for lookups, candidates in found:
        first: dict[str, NearWord] = {}
        for one in candidates:
            word = _with_tokens(one.word, tokens) if one.word.kind == "form" else one.word
            typed, written = word.query_word, word.document_word
            if one.test is None or one.test(word, counts[typed, lookups], counts[written, lookups]):
                first.setdefault(typed, word)
        chosen.append(list(first.values()))
    return chosen


def _candidates(documents: Documents, sent: Sent, doc_id: str, lacks: Sequence[str]) -> Iterator[_Candidate]:
    """The likeliest come first."""
    fields = documents.searched(sent.matching.lookups)
    text = documents.text(doc_id, fields)
    explained: set[str] = set()
    for typed in spellings(sent.words, lacks):
        if folded(typed) and explained.isdisjoint(typed.split()) and (form := text.other_form(typed)):
            explained.update(typed.split())
            yield _Candidate(NearWord("form", typed, form[0], fields[form[1]]))
    for typed in (word.strip(punctuation) for word in lacks if word not in explained):
        # A word that the document has in a field that is not searched is spelt right.
        if documents.unsearched_with(doc_id, typed, sent.matching.lookups):
            continue
        if form := text.other_ending(typed):
            yield _Candidate(NearWord("form", typed, form[0], fields[form[1]]), _is_inflected)
        for word, key, edits in text.typos(typed):
            test = _is_typo if edits == 1 else _is_unknown
            yield _Candidate(NearWord("typo", typed, word, fields[key]), test)


def _is_inflected(word: NearWord, typed: int, written: int) -> bool:
    """A stemmer that changes one of the words, and still keeps them apart, knows the language better."""
    analysed = {word.query_word: word.query_tokens, word.document_word: word.document_tokens}
    is_stemmed = any(tokens and folded("".join(tokens)) != folded(text) for text, tokens in analysed.items())
    return typed >= COMMON and not is_stemmed


def _is_typo(word: NearWord, typed: int, written: int) -> bool:
    """A stop word matches no document, not even the one that has it."""
    return written > 0 and min(typed, written) < COMMON


def _is_unknown(word: NearWord, typed: int, written: int) -> bool:
    return written > 0 and typed == 0


def _with_tokens(word: NearWord, tokens: dict[tuple[str, str], list[str]]) -> NearWord:
    query, document = tokens.get((word.field, word.query_word)), tokens.get((word.field, word.document_word))
    return replace(word, query_tokens=query, document_tokens=document)
