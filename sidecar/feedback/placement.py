"""Where feedback acts in a request, and whether it may widen the match or only reorder it."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec import Struct

from sidecar.cluster.request.clauses import MATCHES, WITH_FIELDS, as_list, sort_keys
from sidecar.errors import SettingsError
from sidecar.feedback.clauses import JsonPath, TextClause, nodes_on, requires_several
from sidecar.feedback.settings import Mode
from sidecar.model import Json

# The keys of a request that bring in another score, or change the query's.
OTHER_SCORES = frozenset({"ext", "indices_boost", "knn", "rank", "rescore", "search_pipeline"})
# Under `must` these restrict the match, and add much the same score to every hit.
RESTRICTIONS = frozenset(
    {"constant_score", "exists", "ids", "match_all", "prefix", "range", "term", "terms", "wildcard"}
    | {*MATCHES, *WITH_FIELDS}
)


class Placement(Struct, frozen=True):
    """The clauses that feedback changes, and what it may do to them.

    `are_words` means that they are known to have the user's words and no restriction. `has_signals` means
    that something else counts in the ranking. `thresholds` are the paths of the objects around the clauses
    that have a `min_score`, the innermost first.
    """

    clauses: Sequence[TextClause] = ()
    are_words: bool = False
    widens: bool = False
    has_signals: bool = False
    thresholds: Sequence[JsonPath] = ()


def place(request: Json, clauses: Sequence[TextClause], mode: Mode) -> Placement:
    """No `mode` can widen a clause that may be a restriction."""
    thresholds = sorted({path for clause in clauses for path in _thresholds(request, clause)}, key=len)
    are_words = not thresholds and all(clause.is_words and not clause.has_operators for clause in clauses)
    has_signals = _has_signals(request, {clause.path for clause in clauses})
    is_plain = not has_signals and not _is_strict(request, clauses)
    widens = are_words and (mode == "widen" or (mode == "auto" and is_plain))
    return Placement(clauses, are_words, widens, has_signals, thresholds[::-1])


def _thresholds(request: Json, clause: TextClause) -> Iterator[JsonPath]:
    for depth, node in enumerate(nodes_on(request, clause.path)[:-1]):
        if not isinstance(node, dict) or node.get("min_score") is None:
            continue
        if "query" not in node or "hybrid" in node["query"] or node.keys() & {"knn", "indices_boost"}:
            raise SettingsError(
                "feedback cannot act: it would change which documents pass a `min_score` on combined "
                "scores; move the `min_score` into a `function_score` around the text query"
            )
        yield clause.path[:depth]


def _is_strict(request: Json, clauses: Sequence[TextClause]) -> bool:
    """Whether a document needs more than one word of the query in one clause."""
    paths = [clause.path for clause in clauses]
    for clause in clauses:
        if clause.is_strict:
            return True
        for depth, node in enumerate(nodes_on(request, clause.path)[:-1]):
            if clause.path[depth] == "should" and requires_several(node):
                return True
            if clause.path[depth] == "must":
                start = clause.path[: depth + 1]
                required = {path[: depth + 2] for path in paths if path[: depth + 1] == start}
                if isinstance(node["must"], list) and len(required) > 1:
                    return True
    return False


def _has_signals(request: Json, paths: Collection[JsonPath]) -> bool:
    if not OTHER_SCORES.isdisjoint(request) or sort_keys(request)[0] != "_score":
        return True
    root = "retriever" if "retriever" in request else "query"
    return not _scores_by_text_alone(request[root], (root,), paths)


def _scores_by_text_alone(query: Json, path: JsonPath, paths: Collection[JsonPath]) -> bool:
    if path in paths:
        return True
    if "bool" in query:
        required = _children(query, path, "bool", "must")
        children = [(at, child) for at, child in required if RESTRICTIONS.isdisjoint(child)]
        children += _children(query, path, "bool", "should")
    elif "dis_max" in query:
        children = _children(query, path, "dis_max", "queries")
    elif "standard" in query:
        children = _children(query, path, "standard", "query")
    else:
        return False
    # Without a clause that scores, a `bool` is a restriction under `must` and a bonus elsewhere.
    if not any(each[: len(path)] == path for each in paths) and "must" not in path[-2:]:
        return False
    return all(_scores_by_text_alone(child, at, paths) for at, child in children)


def _children(query: Json, path: JsonPath, kind: str, part: str) -> list[tuple[JsonPath, Any]]:
    value = query[kind].get(part)
    if isinstance(value, list):
        return [((*path, kind, part, at), child) for at, child in enumerate(value)]
    return [((*path, kind, part), child) for child in as_list(value)]
