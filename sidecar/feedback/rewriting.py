"""Changing the text clauses of a request, and nothing else in it."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from sidecar.cluster.request.clauses import as_list, objects_in
from sidecar.feedback.clauses import JsonPath, TextClause, nodes_on
from sidecar.feedback.expansion import Expansion
from sidecar.feedback.placement import Placement
from sidecar.model import Json

# The engines allow 1,024 clauses or more. The margin is for what fuzziness and synonyms add.
MOST_CLAUSES = 900
DEMOTION = 0.05
# These keys of a request rank or restrict. `among_matches` puts a query of its own in their place.
REPLACED = {"from", "knn", "min_score", "post_filter", "rank", "rescore", "retriever", "search_after", "sort"}


def room_for_terms(request: Json, clauses: Sequence[TextClause], query_length: int, fields: int) -> int:
    """How many terms each clause can take before the request nears the clause limit."""
    for_query = sum(query_length * max(len(clause.boosts), fields) for clause in clauses)
    return max(0, MOST_CLAUSES - _listed_clauses(request) - for_query) // len(clauses)


def expanded_clauses(placement: Placement, fields: Sequence[str], expansion: Expansion) -> list[Json]:
    """Each clause with the expansion beside it."""
    pairs = zip(placement.clauses, _field_boosts(placement.clauses, fields), strict=True)
    return [_expanded(clause, boosts, expansion, widens=placement.widens) for clause, boosts in pairs]


def rewrite(request: Json, placement: Placement, queries: Sequence[Json], demoted: Sequence[str]) -> Json:
    """The request with `queries` in place of its clauses. `demoted` are the `_id`s to rank last."""
    rewritten = request
    for clause, query in zip(placement.clauses, queries, strict=True):
        if demoted:
            negative = {"ids": {"values": list(demoted)}}
            query = {"boosting": {"positive": query, "negative": negative, "negative_boost": DEMOTION}}
        rewritten = _replaced(rewritten, clause.path, query)
    for path in placement.thresholds:
        rewritten = _with_threshold_as_filter(request, rewritten, path)
    return rewritten


def lookup_request(request: Json, placement: Placement, documents: Json) -> Json:
    """A request for those of `documents` that the original matches, or would if they had the user's words."""
    request = {key: value for key, value in request.items() if key != "collapse"}
    if placement.are_words:
        for clause in placement.clauses:
            request = _replaced(request, clause.path, {"match_all": {}})
    return among_matches(request, placement, documents)


def among_matches(request: Json, placement: Placement, query: Json) -> Json:
    """A request that ranks by `query` alone, among the documents that the original matches."""
    path = placement.clauses[0].path
    nodes = nodes_on(request, path)
    start = path.index("query") + 1
    if path[start : start + 1] == ("hybrid",):
        start += 3
    around = [node for node in nodes[1:start] if isinstance(node, dict)]
    filters = [_passing(nodes[start - 1]) if path[: start - 1] in placement.thresholds else nodes[start]]
    filters += [clause for node in around for clause in as_list(node.get("filter"))]
    filters += as_list(request.get("post_filter"))
    rest = {key: value for key, value in request.items() if key not in REPLACED}
    return rest | {"query": {"bool": {"must": query, "filter": filters}}}


def _field_boosts(clauses: Sequence[TextClause], fields: Sequence[str]) -> Iterator[dict[str, float]]:
    """For each clause, the boosts of its fields. A field that no clause searches goes to the first."""
    boosts = [{field: boost for field in fields if (boost := clause.boost(field))} for clause in clauses]
    lowest = min(boost for boost in clauses[0].boosts.values() if boost)
    yield {field: lowest for field in fields if not any(field in each for each in boosts)} | boosts[0]
    yield from boosts[1:]


def _expanded(clause: TextClause, boosts: dict[str, float], expansion: Expansion, *, widens: bool) -> Json:
    # The clause stays bare and the whole is scaled, so that Lucene can flatten the two disjunctions.
    scale = {field: boost / expansion.kept for field, boost in boosts.items()}
    terms = [
        {"term": {term.field: {"value": term.text, "boost": _short(term.weight * scale[term.field])}}}
        for term in expansion.terms
        if term.field in scale
    ]
    if not terms:
        return clause.query
    if widens:
        return {"bool": {"should": [clause.query, *terms], "boost": expansion.kept}}
    return {"bool": {"must": clause.query, "should": terms, "boost": expansion.kept}}


def _short(boost: float) -> float:
    """The engine is slow to parse a number with many digits."""
    return float(f"{boost:.5g}")


def _with_threshold_as_filter(original: Json, rewritten: Json, path: JsonPath) -> Json:
    """The `min_score` at `path` is applied to the original scores, so that the same documents pass it."""
    before = nodes_on(original, path)
    after = {key: value for key, value in nodes_on(rewritten, path)[-1].items() if key != "min_score"}
    if path and path[-1] != "standard":
        query = {"bool": {"must": {path[-1]: after}, "filter": _without_inner_hits(before[-2])}}
        return _replaced(rewritten, path[:-1], query)
    query = {"bool": {"must": after["query"], "filter": _without_inner_hits(_passing(before[-1]))}}
    return _replaced(rewritten, path, after | {"query": query})


def _passing(search: Json) -> Json:
    """A query for the documents that pass the `min_score` of a request or a retriever."""
    return {"function_score": {"query": search["query"], "min_score": search["min_score"]}}


def _without_inner_hits(query: Json) -> Json:
    """The engine refuses a request that asks for the same inner hits twice."""
    query = deepcopy(query)
    for _, clause in objects_in(query):
        clause.pop("inner_hits", None)
    return query


def _replaced(request: Json, path: JsonPath, clause: Json) -> Json:
    """A copy of the request, with another clause at `path`."""
    for node, step in zip(nodes_on(request, path)[-2::-1], reversed(path), strict=True):
        copy = node.copy()
        copy[step] = clause
        clause = copy
    return clause


def _listed_clauses(node: Any) -> int:
    if isinstance(node, dict):
        return sum(map(_listed_clauses, node.values()))
    if isinstance(node, list):
        return sum(1 + _listed_clauses(item) for item in node if isinstance(item, dict))
    return 0
