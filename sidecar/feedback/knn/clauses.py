"""Finding the kNN clauses of a request that give a score, and the filters that each is under."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sidecar.cluster.request.clauses import as_list
from sidecar.feedback.clauses import NAME, SCORING_PARTS, text_clauses
from sidecar.model import Json

PARTS = {**SCORING_PARTS, "nested": ("query",)}
# Passes any `min_score`, unless a function brings it to 0.
NEAREST = {"match_all": {"boost": 1e6}}
NOT_IN_LOOKUP = {"collapse", "from", "knn", "rank", "rescore", "retriever", "search_after", "sort"}
STARTS_A_QUERY = ("hybrid", "standard")


class Surroundings(Struct, frozen=True):
    """What is around a part of a request: the plain query that it is in, and the filters outside that."""

    query: Json | None = None
    filters: tuple[Json, ...] = ()
    is_nested: bool = False


class KnnClause(Struct, frozen=True):
    """A kNN search with a vector of numbers. `holder` is the object that has the key `knn`.

    The parts are the request's own, so a change to one changes the request.
    """

    field: str
    vector: list[float]
    options: Json
    holder: Json
    around: Surroundings

    @property
    def filters(self) -> list[Json]:
        return as_list(self.options.get("filter"))

    def alone(self, vector: Sequence[float]) -> Json:
        """The smallest request that searches the same field for another vector."""
        if "query_vector" in self.options:
            return {"knn": {"field": self.field, "query_vector": vector, "k": 1, "num_candidates": 1}}
        return {"query": {"knn": {self.field: {"vector": vector, "k": 1}}}}


def knn_clauses(request: Json) -> list[KnnClause]:
    """The clauses whose vectors marks move: those with "_name": "feedback", or else all."""
    clauses = list(_clauses_in(request, Surroundings()))
    return [clause for clause in clauses if clause.options.get("_name") == NAME] or clauses


def searches_only_vectors(request: Json, text: str | None) -> bool:
    """Whether a request has a kNN clause, and no full-text clause for the query's text, if that is known."""
    if not knn_clauses(request):
        return False
    clauses = text_clauses(request)
    if text is None:
        return not clauses
    return not any(clause.is_named or clause.has_text(text) for clause in clauses)


def lookup_requests(request: Json, documents: Json) -> list[Json]:
    """For each of `knn_clauses`, a request for those of `documents` that it could return, if near."""
    request = deepcopy(request)
    clauses = knn_clauses(request)
    for clause in clauses:
        if clause.around.query is not None:
            # Inside `nested`, the filter of a kNN clause is about the parent, and that of a `bool` is not.
            filters = [] if clause.around.is_nested else clause.filters
            del clause.holder["knn"]
            clause.holder["bool"] = {"must": NEAREST, "filter": filters}
    rest = {key: value for key, value in request.items() if key not in NOT_IN_LOOKUP}
    shared = [documents, *as_list(rest.pop("post_filter", None))]
    lookups = []
    for clause in clauses:
        query = clause.around.query
        nested = [other for other in clauses if other.around.is_nested and other.around.query is query]
        own = [one for each in (clause, *nested) for one in each.filters]
        filters = [*shared, *clause.around.filters, *own]
        lookups.append(rest | {"query": {"bool": {"must": query or NEAREST, "filter": filters}}})
    return lookups


def _clauses_in(node: Any, around: Surroundings) -> Iterator[KnnClause]:
    if not isinstance(node, dict):
        return
    for kind, options in node.items():
        if kind == "knn":
            yield from filter(None, (_clause(one, node, around) for one in as_list(options)))
        elif kind == "query":
            yield from _clauses_in(options, replace(around, query=options))
        elif kind == "retriever":
            yield from _clauses_in(options, around)
        elif kind in PARTS and isinstance(options, dict):
            for child in (child for part in PARTS[kind] for child in as_list(options.get(part))):
                yield from _clauses_in(child, _around_child(around, kind, options, child))


def _around_child(around: Surroundings, kind: str, options: Json, child: Json) -> Surroundings:
    is_plain_query = around.query is not None and kind != "hybrid"
    if is_plain_query:
        return replace(around, is_nested=around.is_nested or kind == "nested")
    filters = (*around.filters, *as_list(options.get("filter")))
    return Surroundings(child if kind in STARTS_A_QUERY else None, filters)


def _clause(search: Any, holder: Json, around: Surroundings) -> KnnClause | None:
    if not isinstance(search, dict):
        return None
    if "field" in search:
        field, options, key = search["field"], search, "query_vector"
    else:
        # OpenSearch has the options under the name of the field.
        field = next(iter(search), "")
        options, key = search.get(field, {}), "vector"
    vector = options.get(key) if isinstance(options, dict) else None
    if isinstance(vector, list) and are_numbers(vector):
        return KnnClause(str(field), vector, options, holder, around)
    return None


def are_numbers(values: list[Any]) -> bool:
    """False for no values too."""
    return bool(values) and set(map(type, values)) <= {int, float}
