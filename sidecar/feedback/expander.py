"""The round trips before an expanded search: for feedback documents, their term vectors and the balance."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, tee
from math import isfinite
from typing import Self, TypeVar

from msgspec import Struct, structs

from sidecar.background import one_ahead
from sidecar.cluster.ids import IdReader
from sidecar.cluster.request.bodies import plan
from sidecar.cluster.search import BareHit, Search, SearchReply, Target, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.errors import ClusterError, InputError
from sidecar.feedback.balance import ScoredHit, balanced, scoring_request
from sidecar.feedback.cache import VectorCache
from sidecar.feedback.clauses import JsonPath, choose_clauses, searched_fields
from sidecar.feedback.expansion import Expansion, expand
from sidecar.feedback.fields import feedback_fields
from sidecar.feedback.methods.table import METHODS
from sidecar.feedback.methods.vectors import Evidence, Vector
from sidecar.feedback.placement import Placement, place
from sidecar.feedback.reader import VectorReader, VersionedHit
from sidecar.feedback.rewriting import (
    among_matches,
    expanded_clauses,
    lookup_request,
    rewrite,
    room_for_terms,
)
from sidecar.feedback.settings import Feedback
from sidecar.model import TOP, Json, Mark, Term
from sidecar.wording import shorten

H = TypeVar("H", bound=BareHit)

BY_ENGINE_ID = IdReader()
MOST_MARKS = 500
QUERIES_PER_STEP = 100
PAGING = ("from", "search_after")


def check_marks(grades: Mapping[str, float]) -> None:
    if len(grades) > MOST_MARKS or not all(map(isfinite, grades.values())):
        raise InputError(f"a query takes at most {MOST_MARKS} marks, each with a finite grade")


class FeedbackRequest(Struct, frozen=True):
    """A search request to expand. Without `text`, the query is the text of its full-text clauses.

    Of several marks on one document the last counts. `query_paths` are the clauses in which a template put
    the query. Any other clause may be a restriction, even if its text equals the query.
    """

    request: Json
    text: str | None = None
    marks: Sequence[Mark] = ()
    routing: str | None = None
    query_paths: Collection[JsonPath] = ()

    @property
    def is_blank(self) -> bool:
        return self.text is not None and not self.text.strip()


class Expanded(Struct, frozen=True):
    """An expanded request and its new terms. `before` is the top of the original ranking, if it was fetched.

    `ignored` are the ids of marks that the index lacks or the request excludes. `mode` is "widen" or
    "reorder", or None where the request is unchanged.
    """

    request: Json
    terms: Sequence[Term] = ()
    took_ms: float = 0
    before: list[str] | None = None
    ignored: Sequence[str] = ()
    mode: str | None = None

    def moved_to(self, request: Json) -> Self:
        """With the request in which marks moved the kNN vectors. A moved vector finds new documents."""
        return self if request == self.request else structs.replace(self, request=request, mode="widen")


class _Pending(Struct):
    """A query that is being expanded, with what the round trips have brought so far.

    `hits` are its feedback documents, all of which pass the request's restrictions. `top` is the first page
    of the original request.
    """

    original: FeedbackRequest
    text: str = ""
    placement: Placement = Placement()
    grades: dict[str, float] = {}
    searches: list[Json] = []
    hits: list[VersionedHit] = []
    top: list[VersionedHit] | None = None
    scores: list[float] = []
    vectors: list[Vector | None] = []
    expansion: Expansion = Expansion()
    clauses: list[Json] = []
    took_ms: float = 0


class Expander:
    """Expands the requests of one system. It is cheap to make: what is worth keeping is in the cache.

    Without `feedback.fields`, terms come from the fields that the first request searches.
    With `measure_drift`, the original ranking is fetched for marks too, in the same round trip.
    """

    def __init__(
        self,
        target: Target,
        feedback: Feedback,
        cache: VectorCache,
        ids: IdReader = BY_ENGINE_ID,
        *,
        measure_drift: bool = False,
    ) -> None:
        self._target = target
        self._feedback = feedback
        self._cache = cache
        self._ids = ids
        self._patterns = feedback.fields
        self._marked = feedback.source == "marks"
        self._measures_drift = measure_drift
        self._documents = feedback.documents or METHODS[feedback.method].documents

    def expand(self, original: FeedbackRequest) -> Expanded:
        if original.is_blank:
            return Expanded(original.request)
        if not self._patterns:
            self._patterns = searched_fields(original.request, original.text, original.query_paths)
        usable = self._reader.fields.usable
        [queries] = self._gather([original])
        if self._reader.fields.usable != usable:
            # A field turned out to have no terms, so a clause on it is one of the other signals.
            return self.expand(original)
        [expanded] = self._finish(queries)
        return expanded

    def expand_all(self, originals: Iterable[FeedbackRequest]) -> Iterator[Expanded]:
        """The expanded requests, in order. They are made in batches, as they are needed."""
        remaining = iter(originals)
        # The first query goes alone. It gives the default fields, and shows how their vectors must be read.
        for original in remaining:
            yield self.expand(original)
            if not original.is_blank:
                break
        for queries in one_ahead(self._gather(remaining)):
            yield from self._finish(queries)

    @cached_property
    def _reader(self) -> VectorReader:
        are_named = bool(self._feedback.fields)
        fields = feedback_fields(self._target, self._patterns, self._cache, are_named=are_named)
        return VectorReader(self._target, fields, self._cache)

    def _gather(self, originals: Iterable[FeedbackRequest]) -> Iterator[list[_Pending]]:
        to_send, to_read = tee(map(self._prepare, originals))
        searches = (Search(body, query.original.routing) for query in to_send for body in query.searches)
        replies = search_all(self._target, searches, VersionedHit)
        while queries := list(islice(to_read, QUERIES_PER_STEP)):
            for query in queries:
                if query.searches:
                    self._read_hits(query, replies)
            all_vectors, took_ms = self._reader.read([(query.text, query.hits) for query in queries])
            for query, vectors in zip(queries, all_vectors, strict=True):
                query.vectors = vectors
                query.took_ms += took_ms / len(queries)
            yield queries

    def _prepare(self, original: FeedbackRequest) -> _Pending:
        if original.is_blank:
            return _Pending(original)
        grades = {mark.doc_id: mark.grade for mark in original.marks} if self._marked else {}
        check_marks(grades)
        request = original.request
        clauses = choose_clauses(request, original.text, original.query_paths, self._reader.fields.usable)
        placement = place(request, clauses, self._feedback.mode)
        query = _Pending(original, original.text or clauses[0].text, placement, grades)
        if grades or not self._marked:
            query.searches = self._searches(query)
        return query

    def _searches(self, query: _Pending) -> list[Json]:
        """The search for the feedback documents and then, if it is another, that for the original top."""
        placement = query.placement
        request = {key: value for key, value in query.original.request.items() if key not in PAGING}
        ids_only = self._ids.fetch(addressed=True)
        for_vectors = ids_only | self._reader.fetch
        if self._marked:
            size = 2 * len(query.grades)
            search = lookup_request(request, placement, self._ids.filter(list(query.grades)))
        elif placement.has_signals:
            # The best evidence is what has the words, not what is popular.
            size = self._documents
            by_text = {"bool": {"should": [clause.query for clause in placement.clauses]}}
            search = among_matches(request, placement, by_text)
        else:
            return [plan(request, max(TOP, self._documents), for_vectors).bodies[-1]]
        searches = [plan(search | {"size": size}, size, for_vectors).bodies[0]]
        if placement.has_signals or self._measures_drift:
            searches.append(plan(request, TOP, ids_only).bodies[-1])
        return searches

    def _read_hits(self, query: _Pending, stream: Iterator[SearchReply[VersionedHit] | ClusterError]) -> None:
        replies = [self._next(stream, query) for _ in query.searches]
        query.took_ms = replies[0].took
        if len(replies) > 1 or not self._marked:
            query.top = replies[-1].hits[:TOP]
        if self._marked:
            query.hits = [hit for hit in replies[0].hits if self._ids.read(hit) in query.grades]
            query.scores = [query.grades[self._ids.read(hit)] for hit in query.hits]
        else:
            query.hits = replies[0].hits[: self._documents]
            query.scores = [hit.score or 0 for hit in query.hits]

    def _next(self, stream: Iterator[SearchReply[H] | ClusterError], query: _Pending) -> SearchReply[H]:
        subject = f"the feedback search of {self._target.index!r} failed for query {shorten(query.text)!r}"
        return unwrap(next(stream), subject)

    def _finish(self, queries: list[_Pending]) -> list[Expanded]:
        for query in queries:
            if query.hits:
                query.expansion = self._expansion(query)
                query.clauses = expanded_clauses(query.placement, self._reader.fields.names, query.expansion)
        self._balance([query for query in queries if query.placement.has_signals and query.expansion.terms])
        return [self._rewritten(query) for query in queries]

    def _expansion(self, query: _Pending) -> Expansion:
        pairs = zip(query.vectors[1:], query.scores, strict=True)
        scored = [(vector, score) for vector, score in pairs if vector]
        query_vector = query.vectors[0] if scored else None
        if not (query_vector and query_vector.terms):
            return Expansion()
        documents, scores = zip(*scored, strict=True)
        evidence = Evidence(query_vector, documents, scores, marked=self._marked)
        fields = self._reader.fields.names
        clauses = query.placement.clauses
        room = room_for_terms(query.original.request, clauses, evidence.query_length, len(fields))
        return expand(evidence, self._feedback, fields, room)

    def _balance(self, queries: list[_Pending]) -> None:
        searches = []
        for query in queries:
            top = [hit.engine_id for hit in query.top or query.hits]
            versions = ([clause.query for clause in query.placement.clauses], query.clauses)
            searches += [
                Search(scoring_request(clauses, top), query.original.routing) for clauses in versions
            ]
        replies = search_all(self._target, searches, ScoredHit)
        for query in queries:
            before, after = self._next(replies, query), self._next(replies, query)
            query.clauses = balanced(query.clauses, before.hits, after.hits)
            query.took_ms += max(before.took, after.took)

    def _rewritten(self, query: _Pending) -> Expanded:
        """The one place where a request is changed."""
        request, mode = query.original.request, None
        demoted, ignored = [], []
        if self._marked:
            demoted = [hit.engine_id for hit in query.hits if query.grades[self._ids.read(hit)] <= 0]
            ignored = sorted(query.grades.keys() - map(self._ids.read, query.hits))
        if query.expansion.terms or demoted:
            request = rewrite(request, query.placement, query.clauses, demoted)
            mode = "widen" if query.placement.widens and query.expansion.terms else "reorder"
        before = None if query.top is None else [self._ids.read(hit) for hit in query.top]
        return Expanded(request, query.expansion.added, query.took_ms, before, ignored, mode)
