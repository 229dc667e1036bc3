"""Finding the clauses of a request that match the query's text and give a score."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from sidecar.cluster.request.clauses import (
    MATCHES,
    WITH_FIELDS,
    as_list,
    fields_and_options,
    objects_in,
    sort_keys,
)
from sidecar.errors import SettingsError
from sidecar.model import Json

JsonPath: TypeAlias = tuple[str | int, ...]

NAME = "feedback"
# Filters, exclusions, functions and rescoring are absent from this table, and so are never entered.
SCORING_PARTS = {
    "bool": ("must", "should"),
    "boosting": ("positive",),
    "dis_max": ("queries",),
    "function_score": ("query",),
    "hybrid": ("queries",),
    "pinned": ("organic", "retriever"),
    "script_score": ("query",),
    "standard": ("query",),
    "diversify": ("retriever",),
    "linear": ("retrievers",),
    "rrf": ("retrievers",),
    "rescorer": ("retriever",),
    "rule": ("retriever", "organic"),
    "text_similarity_reranker": ("retriever",),
}
PARSED = ("query_string", "simple_query_string")
OPERATOR = re.compile(r'(?:^|[\s(])[-+!]|\b(?:AND|NOT)\b|&&|[:"]|\+')


class TextClause(Struct, frozen=True):
    """A full-text clause. `boosts` has the whole boost of each field, or pattern, that it searches.

    `is_words` means that it is known to have the user's words. `is_strict` means that one word is not enough.
    """

    path: JsonPath
    query: Json
    text: str
    boosts: dict[str, float]
    is_named: bool
    is_words: bool
    is_phrase: bool
    is_strict: bool
    has_operators: bool

    def has_text(self, text: str) -> bool:
        # Not `spelling.normalise`, which is too slow for every live search: a clause has the query as typed.
        return self.text.casefold().split() == text.casefold().split()

    def boost(self, field: str) -> float:
        """The boost of a field, or 0 if the clause does not search it."""
        if field in self.boosts:
            return self.boosts[field]
        return max((boost for name, boost in self.boosts.items() if fnmatchcase(field, name)), default=0)


def choose_clauses(
    request: Json, text: str | None, query_paths: Collection[JsonPath], fields: Sequence[str] | None
) -> list[TextClause]:
    """The text clauses to expand. An error says why, if feedback cannot act on the request."""
    _check_sort(request)
    clauses = text_clauses(request)
    if filled := [replace(clause, is_words=True) for clause in clauses if clause.path in query_paths]:
        clauses = filled
    named = [clause for clause in clauses if clause.is_named]
    clauses = named or clauses
    if text is not None:
        clauses = [clause for clause in clauses if clause.has_text(text)] or named
    clauses = [clause for clause in clauses if any(clause.boosts.values())]
    if not clauses:
        raise SettingsError(f"feedback cannot act: {_why_no_clause(request)}")
    clauses = [clause for clause in clauses if not clause.is_phrase] or clauses
    on_fields = [clause for clause in clauses if fields is None or any(map(clause.boost, fields))]
    if not named and text is None and len({clause.text for clause in on_fields or clauses}) > 1:
        raise SettingsError(
            "feedback cannot tell which clause has the query: give the query's text, "
            f'or give the clause "_name": "{NAME}"'
        )
    return on_fields or clauses[:1]


def searched_fields(request: Json, text: str | None, query_paths: Collection[JsonPath]) -> tuple[str, ...]:
    """The fields, or patterns, in which a request looks for the query's text."""
    clauses = choose_clauses(request, text, query_paths, fields=None)
    return tuple(dict.fromkeys(name for clause in clauses for name, boost in clause.boosts.items() if boost))


def _why_no_clause(request: Json) -> str:
    for kind, options in objects_in({key: request.get(key) for key in ("query", "retriever")}):
        if kind in ("nested", "has_child", "has_parent") and text_clauses(options):
            return (
                f"the query's text is searched only inside `{kind}`, whose documents have no term vectors of "
                "their own; `copy_to` the text to a field of the document itself, and search that too"
            )
        if kind in ("rrf", "linear") and "query" in options:
            return (
                f"the `{kind}` retriever has `query` and `fields`, from which the engine builds the clauses; "
                "list its `retrievers` instead, with a `standard` one for the text fields"
            )
    return (
        "no full-text clause that gives a score has the query's text; filters, rescoring and kNN are never "
        f'expanded. Add a `match` clause, or give one "_name": "{NAME}"'
    )


def _check_sort(request: Json) -> None:
    keys = sort_keys(request)
    if "_score" not in keys:
        raise SettingsError(
            f"feedback cannot act: it changes scores, and the request is sorted by {', '.join(keys)} alone; "
            "add _score to the sort"
        )


def requires_several(options: Json) -> bool:
    """Whether the `minimum_should_match` of a clause can be more than one."""
    return str(options.get("minimum_should_match") or 0) not in ("0", "1")


def nodes_on(request: Json, path: JsonPath) -> list[Any]:
    """The request, and what each step of a path leads to."""
    nodes: list[Any] = [request]
    for step in path:
        nodes.append(nodes[-1][step])
    return nodes


def text_clauses(
    node: Any, path: JsonPath = (), *, is_named: bool = False, is_words: bool = False
) -> list[TextClause]:
    """Every full-text clause that adds to the score, in a request or in the part of it at `path`."""
    clauses = []
    if isinstance(node, list):
        for at, item in enumerate(node):
            clauses += text_clauses(item, (*path, at), is_named=is_named, is_words=is_words)
    elif isinstance(node, dict):
        for kind, options in node.items():
            if not isinstance(options, dict):
                continue
            if kind in ("query", "retriever"):
                clauses += text_clauses(options, (*path, kind), is_named=is_named, is_words=is_words)
            elif kind in SCORING_PARTS:
                has_name = options.get("_name") == NAME
                named = is_named or has_name
                words = (is_words or has_name) and not _may_restrict(options)
                for part in SCORING_PARTS[kind]:
                    inner = options.get(part)
                    clauses += text_clauses(inner, (*path, kind, part), is_named=named, is_words=words)
            elif path and options and kind in (*MATCHES, *WITH_FIELDS):
                clauses.append(_text_clause(path, node, kind, is_named=is_named, is_words=is_words))
    return clauses


def _may_restrict(options: Json) -> bool:
    """Whether a query requires one clause beside another. A name on it does not say which has the words."""
    required = as_list(options.get("must"))
    return requires_several(options) or len(required) > 1 or bool(required and options.get("should"))


def _text_clause(path: JsonPath, query: Json, kind: str, *, is_named: bool, is_words: bool) -> TextClause:
    fields, options = fields_and_options(kind, query[kind])
    listed = [field.partition("^") for field in fields]
    boosts = {name: _boost(boost or 1) for name, _, boost in listed}
    text, overall = str(options.get("query", "")), _boost(options.get("boost", 1))
    has_name = options.get("_name") == NAME
    is_phrase = "phrase" in f"{kind} {options.get('type')}"
    needs_all = str(options.get("operator") or options.get("default_operator")).lower() == "and"
    return TextClause(
        path,
        query,
        text,
        {name: boost * overall for name, boost in boosts.items()},
        is_named=is_named or has_name,
        is_words=is_words or has_name,
        is_phrase=is_phrase,
        is_strict=is_phrase or needs_all or requires_several(options),
        has_operators=kind in PARSED and bool(OPERATOR.search(text)),
    )


def _boost(value: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(value) < 1e30:
            return float(value)
    raise SettingsError(f"the request has the boost {value!r}; a boost is a number, 0 or more")
