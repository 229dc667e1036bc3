"""Turning an application's request into searches for its ranking alone, as deep as the metrics need."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from sidecar.cluster.request.clauses import as_list, objects_in
from sidecar.errors import SettingsError
from sidecar.model import Json

DEFAULT_SIZE = 10
DEFAULT_RANK_WINDOW = 10
NEIGHBOURS = "the neighbours found depend on the size"
PRESENTATION = frozenset(
    {"aggregations", "aggs", "explain", "highlight", "profile", "seq_no_primary_term", "suggest", "version"}
)
FETCHING = frozenset({"_source", "docvalue_fields", "fields", "script_fields", "stored_fields"})
DROPPED = PRESENTATION | FETCHING
HOLDS_INNER_HITS = ("collapse", "has_child", "has_parent", "hybrid", "knn", "nested")
# Scanning the encoded request is ten times as fast as walking it, and nearly all requests have none of these.
RARE_KEYS = re.compile(
    rb'"(?:inner_hits|rescore|retriever|rank|knn|hybrid|neural|semantic|search_pipeline|ext)":'
)


class Plan(Struct, frozen=True):
    """One search or two. With two, the first gives the page that users see and the second what follows."""

    bodies: tuple[Json, ...]
    note: str | None = None


def plan(
    request: Json, depth: int, fetch: Json, *, count_hits: bool = False, by_meaning: bool = False
) -> Plan:
    """`fetch` says what each hit must carry; the rest of the request ranks as it does for users.

    `by_meaning` tells that the request has a `match` on a `semantic_text` field, which is a kNN search.
    """
    body = {key: value for key, value in request.items() if key not in DROPPED}
    body |= fetch
    body["size"] = depth
    body["track_total_hits"] = count_hits
    encoded = msgspec.json.encode(body)
    if not (by_meaning or RARE_KEYS.search(encoded)):
        return Plan((body,))

    body = msgspec.json.decode(encoded)
    for key, clause in objects_in(body):
        if key in HOLDS_INNER_HITS:
            clause.pop("inner_hits", None)
    if "search_pipeline" in body or "ext" in body:
        body = _with_own_fetching(body, request)
    page = _number(request, "size", DEFAULT_SIZE) or DEFAULT_SIZE
    if (window := _rank_window(body, page)) is not None:
        size = max(page, min(depth, window - _number(body, "from", 0)))
        note = f"its rank window ends the ranking at {size} results, as it does for users"
        return Plan((body | {"size": size},), note if size < depth else None)
    cause = NEIGHBOURS if by_meaning else _why_size_changes_ranking(body, depth)
    if not cause:
        return Plan((body,))
    if page >= depth:
        return Plan((body | {"size": page},))
    note = (
        f"asking for {depth} results could reorder the top ones ({cause}), so the first {page} come from "
        "the request at its own size and the rest from a deeper one"
    )
    return Plan((body | {"size": page}, _with_reachable_neighbours(body, depth)), note)


def _with_reachable_neighbours(body: Json, depth: int) -> Json:
    """Left out, `k` follows the size, and may not exceed `num_candidates`."""
    if not (knn := body.get("knn")):
        return body
    searches = (_object(search) for search in as_list(knn))
    return body | {
        "knn": [{"k": min(depth, _number(one, "num_candidates", depth))} | one for one in searches]
    }


def _with_own_fetching(body: Json, request: Json) -> Json:
    """A pipeline may rerank by what is fetched, so the request keeps its fields beside the id."""
    body.pop("stored_fields", None)
    doc_values = [*as_list(request.get("docvalue_fields"))]
    named = [_object(field).get("field", field) for field in doc_values]
    doc_values += [field for field in body.get("docvalue_fields", []) if field not in named]
    own = {key: request[key] for key in ("fields", "script_fields") if key in request}
    return body | own | {"_source": True, "docvalue_fields": doc_values}


def _rank_window(body: Json, page: int) -> int | None:
    """The most results that a compound retriever or a learned rescorer gives; asking for more is an error."""
    for kind, options in {**_object(body.get("retriever")), **_object(body.get("rank"))}.items():
        if kind not in ("standard", "knn"):
            return _smallest_window(as_list(_object(options).get("rescore", options)), DEFAULT_RANK_WINDOW)
    learned = [
        rescorer for rescorer in as_list(body.get("rescore")) if "learning_to_rank" in _object(rescorer)
    ]
    return _smallest_window(learned, page) if learned else None


def _smallest_window(clauses: list[Any], default: int) -> int:
    windows = (
        _number(one, "rank_window_size", _number(one, "window_size", default))
        for one in map(_object, clauses)
    )
    return min(windows, default=default)


def _why_size_changes_ranking(body: Json, depth: int) -> str | None:
    if "search_pipeline" in body or "ext" in body:
        return "a search pipeline sees only the results asked for"
    for key, clause in objects_in(body):
        if key == "rescore" and _number(clause, "window_size", 0) < depth + _number(body, "from", 0):
            return "results outside the rescore window would compete with those inside"
        if key == "hybrid":
            return "hybrid scores are normalised over the results asked for"
        if key in ("knn", "neural", "semantic") and not any("k" in part for _, part in objects_in(clause)):
            return NEIGHBOURS
    return None


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _number(clause: Json, key: str, default: int) -> int:
    """Templates often put numbers in quotes, which the engine accepts."""
    try:
        return int(clause.get(key, default))
    except (TypeError, ValueError):
        raise SettingsError(f"the request's {key} is {clause[key]!r}, not a whole number") from None
