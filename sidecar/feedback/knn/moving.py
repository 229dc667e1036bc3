"""Moving a query vector toward the relevant documents, and away from the others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from http import HTTPStatus
from itertools import islice

import numpy as np
from msgspec import Struct

from sidecar.cluster.ids import IdReader, source_values
from sidecar.cluster.request.bodies import plan
from sidecar.cluster.search import Hit, Search, Target, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.errors import ClusterError, SettingsError
from sidecar.feedback.expander import check_marks
from sidecar.feedback.knn.clauses import KnnClause, are_numbers, knn_clauses, lookup_requests
from sidecar.model import Floats, Json, Mark

# Rocchio's weights, where the query has 1. docs/vectors.md says how they were chosen.
RELEVANT_WEIGHT = 0.75
NOT_RELEVANT_WEIGHT = 0.3
REQUESTS_PER_STEP = 100
LOOKUPS_PER_BATCH = 10


class MarkedRequest(Struct, frozen=True):
    """A search request and its marks. Of several marks on one document the last counts."""

    request: Json
    marks: Sequence[Mark]
    routing: str | None = None


class Moved(Struct, frozen=True):
    """A request with its query vectors moved.

    `ignored` are the ids of marks that the index lacks, that the filters exclude, or that have no vector.
    """

    request: Json
    took_ms: float = 0
    ignored: Sequence[str] = ()


class _Lookup(Struct):
    """The search for the marked documents of one kNN clause, and the vectors that it found, by id."""

    clause: KnnClause
    request: Json
    routing: str | None
    grades: dict[str, float]
    vectors: dict[str, Floats] = {}
    lacks_vectors: bool = False
    took_ms: float = 0


def move_vectors(target: Target, ids: IdReader, request: Json, marks: Sequence[Mark]) -> Moved:
    """The request with the vector of each kNN clause moved, and nothing else changed."""
    [moved] = move_all(target, ids, [MarkedRequest(request, marks)])
    return moved


def move_all(target: Target, ids: IdReader, originals: Iterable[MarkedRequest]) -> Iterator[Moved]:
    """`move_vectors` for many requests, in batches."""
    remaining = iter(originals)
    while step := [_prepare(original, ids) for original in islice(remaining, REQUESTS_PER_STEP)]:
        every_lookup = [lookup for _, lookups in step for lookup in lookups]
        _read_vectors(target, ids, every_lookup, from_doc_values=False)
        # Mappings often keep vectors out of the source.
        _read_vectors(target, ids, [one for one in every_lookup if one.lacks_vectors], from_doc_values=True)
        for request, lookups in step:
            yield _finish(target, request, lookups)


def rocchio(query: Floats, documents: Floats, grades: Floats) -> Floats:
    """The moved vector. Higher grades count for more, and a grade of 0 or less is not relevant.

    Direction and length are found apart. So no vector counts for more because it is long, and vectors of
    length 1 give another, as the `dot_product` similarity demands.
    """
    direction, length = _unit(query), np.linalg.norm(query)
    is_relevant = grades > 0
    if is_relevant.any():
        relevant, weights = documents[is_relevant], grades[is_relevant]
        direction = direction + RELEVANT_WEIGHT * np.average(_unit(relevant), axis=0, weights=weights)
        their_length = np.average(np.linalg.norm(relevant, axis=1), weights=weights)
        length = (length + RELEVANT_WEIGHT * their_length) / (1 + RELEVANT_WEIGHT)
    if not is_relevant.all():
        direction = direction - NOT_RELEVANT_WEIGHT * _unit(documents[~is_relevant]).mean(axis=0)
    return _unit(direction) * length if direction.any() else query


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1)


def _prepare(original: MarkedRequest, ids: IdReader) -> tuple[Json, list[_Lookup]]:
    """A copy of the request, whose clauses will be changed in place, and a lookup for each of them."""
    grades = {mark.doc_id: mark.grade for mark in original.marks}
    if not (grades and knn_clauses(original.request)):
        return original.request, []
    check_marks(grades)
    request = deepcopy(original.request)
    pairs = zip(knn_clauses(request), lookup_requests(request, ids.filter(list(grades))), strict=True)
    return request, [_Lookup(clause, lookup, original.routing, grades) for clause, lookup in pairs]


def _read_vectors(target: Target, ids: IdReader, lookups: list[_Lookup], *, from_doc_values: bool) -> None:
    searches = (_search(lookup, ids, from_doc_values=from_doc_values) for lookup in lookups)
    for lookup, outcome in zip(lookups, search_all(target, searches, Hit, LOOKUPS_PER_BATCH), strict=True):
        field = lookup.clause.field
        subject = f"reading {field!r} of the marked documents in {target.index!r}"
        if from_doc_values:
            subject = f"marks need {field!r} in _source or in doc values; {subject}"
        reply = unwrap(outcome, subject)
        marked = {doc_id: hit for hit in reply.hits if (doc_id := ids.read(hit)) in lookup.grades}
        for doc_id, hit in marked.items():
            values = source_values(hit.fields if from_doc_values else hit.source, field)
            if (vector := _nearest(values, np.array(lookup.clause.vector))) is not None:
                lookup.vectors[doc_id] = vector
        lookup.lacks_vectors = bool(marked) and not lookup.vectors
        lookup.took_ms += reply.took


def _search(lookup: _Lookup, ids: IdReader, *, from_doc_values: bool) -> Search:
    request, field = lookup.request, lookup.clause.field
    fetch = ids.fetch(addressed=True, source=() if from_doc_values else [field])
    if from_doc_values:
        fetch["docvalue_fields"] = [*fetch.get("docvalue_fields", []), field]
        with_vector = {"bool": {"must": request["query"], "filter": {"exists": {"field": field}}}}
        request = request | {"query": with_vector}
    # An id may be in more than one index.
    size = 2 * len(lookup.grades)
    return Search(plan(request | {"size": size}, size, fetch).bodies[0], lookup.routing)


def _nearest(values: list[object], query: Floats) -> Floats | None:
    """A document's vector. Of several, as with nested passages, the engine scores the nearest."""
    if not are_numbers(values) or len(values) % len(query):
        return None
    vectors = np.array(values, dtype=np.float64).reshape(-1, len(query))
    nearest: Floats = vectors[np.argmax(_unit(vectors) @ query)]
    return nearest


def _finish(target: Target, request: Json, lookups: list[_Lookup]) -> Moved:
    for lookup in lookups:
        if lookup.vectors:
            _move(target, lookup)
    marked = {doc_id for lookup in lookups for doc_id in lookup.grades}
    used = {doc_id for lookup in lookups for doc_id in lookup.vectors}
    return Moved(request, sum(lookup.took_ms for lookup in lookups), sorted(marked - used))


def _move(target: Target, lookup: _Lookup) -> None:
    query = np.array(lookup.clause.vector, dtype=np.float64)
    # In the order of the marks, so that the sum does not depend on the order of the hits.
    found = [doc_id for doc_id in lookup.grades if doc_id in lookup.vectors]
    documents = np.array([lookup.vectors[doc_id] for doc_id in found])
    moved = rocchio(query, documents, np.array([lookup.grades[doc_id] for doc_id in found]))
    are_whole = not (query % 1).any() and not (documents % 1).any()
    if are_whole and _is_of_bytes(target, lookup, moved):
        moved = np.clip(moved.round(), -128, 127).astype(int)
    lookup.clause.vector[:] = moved.tolist()


def _is_of_bytes(target: Target, lookup: _Lookup, moved: Floats) -> bool:
    """A reader cannot see the mapping, so the type of a field is told from the vectors that it refuses."""
    if not _refusal(target, lookup, moved.tolist()):
        return False
    # For a field of bits, the engine counts eight dimensions in each number.
    too_long = [1] * (len(moved) + 1)
    if str(8 * len(too_long)) in re.findall(r"\d+", _refusal(target, lookup, too_long)):
        field = lookup.clause.field
        raise SettingsError(f"marks cannot move the query vector, because {field!r} holds bits")
    return True


def _refusal(target: Target, lookup: _Lookup, vector: Sequence[float]) -> str:
    """Why the engine refuses to search the field for a vector; empty if it does not."""
    probe = lookup.clause.alone(vector) | {"size": 0}
    [outcome] = search_all(target, [Search(probe, lookup.routing)], Hit)
    if not isinstance(outcome, ClusterError):
        return ""
    if outcome.status != HTTPStatus.BAD_REQUEST:
        raise outcome
    return str(outcome)
