"""Taking a request apart: the clauses that look for the user's words, and the filters around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from sidecar.cluster.request.clauses import MATCHES, WITH_FIELDS, as_list, fields_and_options, objects_in
from sidecar.diagnosis.evidence.words import WORD
from sidecar.model import Json

EVERYTHING: Json = {"match_all": {}}
# Stands where a vector search was. Whether that finds a document depends on all the other documents.
VECTOR: Json = {"match_none": {"_name": "vector"}}
VECTOR_KINDS = ("knn", "neural", "neural_sparse", "semantic", "sparse_vector", "text_expansion")
TERM_KINDS = ("fuzzy", "prefix", "regexp", "term", "wildcard")
# By kind of query, the part that decides which documents match.
WRAPPERS = {
    "boosting": "positive",
    "constant_score": "filter",
    "function_score": "query",
    "pinned": "organic",
    "rule": "organic",
    "script_score": "query",
}
CONTAINERS = {"bool": ("must", "should", "filter"), "dis_max": ("queries",), "nested": ("query",)}
WORD_OPTIONS = ("analyzer", "fuzziness", "prefix_length")
LONGEST_CLAUSE = 120


@dataclass(frozen=True)
class Filter:
    """A clause that a document must match, or must not, whatever the user typed."""

    clause: Json
    prohibited: bool = False

    @property
    def query(self) -> Json:
        """A query for the documents that pass."""
        return {"bool": {"must_not": self.clause}} if self.prohibited else self.clause

    def __str__(self) -> str:
        verb = "meets the prohibited" if self.prohibited else "fails the required"
        return f"{verb} clause {shorten_clause(_notation(self.clause))}"


@dataclass(frozen=True)
class Lookup:
    """Fields, or patterns, in which a request looks for words. `nested` are the paths around them."""

    fields: tuple[str, ...]
    options: tuple[tuple[str, Any], ...] = ()
    nested: tuple[str, ...] = ()

    def exact(self) -> "Lookup":
        """The same without fuzziness."""
        return replace(self, options=tuple(pair for pair in self.options if pair[0] == "analyzer"))

    def query(self, text: str, **more: str) -> Json:
        options = {"query": text, "fields": self.fields, "lenient": True, **dict(self.options), **more}
        query: Json = {"multi_match": options}
        for path in reversed(self.nested):
            query = {"nested": {"path": path, "query": query}}
        return query


class Matching:
    """What decides whether a request matches a document, as plain queries.

    `whole` matches what the request does, less what only a vector search finds. `any_words` is the same if
    the user's words matched every document, and `no_filters` is the same without the `filters`.
    """

    def __init__(self, request: Json, text: str) -> None:
        self._words = set(WORD.findall(text.casefold()))
        self._text = text
        self.filters: list[Filter] = []
        self._found: list[Lookup] = []
        self.whole = _as_query(request)
        self.has_vectors = _has_vectors(self.whole)
        self.has_min_score = any("min_score" in node for _, node in objects_in(request))
        # First look for a clause with exactly the user's words. Without one, the template adds or splits.
        self._is_verbatim = True
        self._is_verbatim = any(self._lookups(self.whole, scores=True))
        self.any_words, self.no_filters = self._split(self.whole, scores=True)
        self.lookups = tuple(dict.fromkeys(lookup for lookup in self._found if lookup.fields))

    def _split(self, node: Json, *, scores: bool) -> tuple[Json, Json]:
        """A required clause with any words, and with no filters."""
        kind, options = _kind_of(node)
        if kind == "bool":
            return self._split_bool(options, scores=scores)
        if kind == "match_all":
            return node, node
        if kind in WRAPPERS:
            return self._split(options.get(WRAPPERS[kind], EVERYTHING), scores=scores)
        if not self._has_words(node, scores=scores):
            self.filters.append(Filter(node))
            return node, EVERYTHING
        if kind == "dis_max":
            return self._split_bool({"should": options["queries"]}, scores=scores)
        self._found += self._lookups(node, scores=scores)
        return EVERYTHING, node

    def _split_bool(self, options: Json, *, scores: bool) -> tuple[Json, Json]:
        required = [self._split(clause, scores=scores) for clause in as_list(options.get("must"))]
        required += [self._split(clause, scores=False) for clause in as_list(options.get("filter"))]
        should = as_list(options.get("should"))
        least = options.get("minimum_should_match", 0 if required else 1)
        if should and (str(least) != "0" or not required):
            required.append(self._split_should(should, least, scores=scores))
        prohibited = as_list(options.get("must_not"))
        self.filters += [Filter(clause, prohibited=True) for clause in prohibited]
        any_words = {"filter": [EVERYTHING, *(first for first, _ in required)], "must_not": prohibited}
        return {"bool": any_words}, {"bool": {"must": [second for _, second in required]}}

    def _split_should(self, clauses: list[Json], least: object, *, scores: bool) -> tuple[Json, Json]:
        def some_of(chosen: list[Json]) -> Json:
            return {"bool": {"should": chosen, "minimum_should_match": least}}

        if not self._has_words(some_of(clauses), scores=scores):
            self.filters.append(Filter(some_of(clauses)))
            return some_of(clauses), EVERYTHING
        pairs = [
            self._split(clause, scores=scores) if self._has_words(clause, scores=scores) else (clause, clause)
            for clause in clauses
        ]
        return some_of([first for first, _ in pairs]), some_of([second for _, second in pairs])

    def _has_words(self, node: Json, *, scores: bool) -> bool:
        return _has_vectors(node) or any(self._lookups(node, scores=scores))

    def _lookups(self, node: Json, *, scores: bool, nested: tuple[str, ...] = ()) -> Iterator[Lookup]:
        kind, options = _kind_of(node)
        if kind in (*MATCHES, *TERM_KINDS, *WITH_FIELDS):
            fields, options = fields_and_options(kind, options)
            # A filter such as brand:acme stays a filter when somebody searches for "acme".
            may_have_words = scores or kind not in TERM_KINDS
            text = str(options.get("query", options.get("value", "")))
            if may_have_words and self._is_typed(text, scores=scores):
                kept = tuple((key, options[key]) for key in WORD_OPTIONS if key in options)
                yield Lookup(tuple(field.partition("^")[0] for field in fields), kept, nested)
        elif kind in WRAPPERS or kind in CONTAINERS:
            inside = (*nested, options["path"]) if kind == "nested" else nested
            for part in CONTAINERS.get(kind) or [WRAPPERS[kind]]:
                still_scores = scores and (kind, part) != ("bool", "filter")
                for clause in as_list(options.get(part)):
                    yield from self._lookups(clause, scores=still_scores, nested=inside)
        elif scores and any(self._is_typed(text, scores=False) for text in _strings(options)):
            # It is no filter, but where it looks for the words is not known.
            yield Lookup(())

    def _is_typed(self, text: str, *, scores: bool) -> bool:
        """Whether a clause's text is the user's."""
        words, typed = set(WORD.findall(text.casefold())), self._words
        if not (words and typed):
            return text == self._text
        if self._is_verbatim:
            return words == typed
        return words >= typed or (scores and words <= typed)


def shorten_clause(text: str) -> str:
    """A long clause, cut between two words."""
    if len(text) <= LONGEST_CLAUSE:
        return text
    return re.sub(r"(?<=\W)\w+$", "", text[:LONGEST_CLAUSE]).rstrip() + " …"


def one_line(node: Json) -> str:
    return msgspec.json.format(msgspec.json.encode(node), indent=0).decode()


def _kind_of(node: Any) -> tuple[str, Json]:
    kind, options = next(iter(node.items()), ("", {})) if isinstance(node, dict) else ("", {})
    return kind, options if isinstance(options, dict) else {}


def _has_vectors(query: Json) -> bool:
    return any(part is VECTOR for _, part in objects_in(query))


def _strings(options: Json) -> Iterator[str]:
    values = (item for _, part in objects_in(options) for value in part.values() for item in as_list(value))
    return (value for value in values if isinstance(value, str))


def _as_query(request: Json) -> Json:
    """One query for all the ways in which a request, or a retriever, finds documents."""
    branches = [_vector_search(search) for search in as_list(request.get("knn"))]
    if "query" in request:
        query = _plain(request["query"])
        if "min_score" in request:
            query = {"function_score": {"query": query, "min_score": request["min_score"]}}
        branches.append(query)
    children = [*as_list(request.get("retriever")), *as_list(request.get("retrievers"))]
    branches += [_retriever(child.get("retriever", child)) for child in children]
    filters = _plain([*as_list(request.get("filter")), *as_list(request.get("post_filter"))])
    found = {"bool": {"should": branches}} if len(branches) != 1 else branches[0]
    return {"bool": {"must": found, "filter": filters}} if filters else found


def _retriever(node: Json) -> Json:
    kind, options = _kind_of(node)
    if kind == "standard":
        return _as_query(options)
    if options.keys() & {"retriever", "retrievers"}:
        return _as_query({key: part for key, part in options.items() if key != "query"})
    return _vector_search(options)


def _vector_search(options: Json) -> Json:
    """OpenSearch has the options under the name of the field."""
    filters = options.get("filter") or _kind_of(options)[1].get("filter")
    return {"bool": {"must": VECTOR, "filter": as_list(filters)}}


def _plain(node: Any) -> Any:
    """A copy that may stand several times inside another query."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    kind, options = _kind_of(node)
    if kind in (*MATCHES, *TERM_KINDS, "range", "terms"):
        return node
    if kind in VECTOR_KINDS:
        return _vector_search(options)
    if kind == "hybrid":
        any_of = {"dis_max": {"queries": options["queries"]}}
        return _as_query({"query": any_of, "filter": options.get("filter")})
    return {key: _plain(value) for key, value in node.items() if key != "inner_hits"}


def _notation(clause: Json) -> str:
    """The common filters as a query string writes them, and the others as JSON."""
    kind, options = _kind_of(clause)
    fields = [(key, value) for key, value in options.items() if key not in ("boost", "_name")]
    if kind == "exists":
        return f"_exists_:{options['field']}"
    if len(fields) == 1:
        [(field, value)] = fields
        if kind == "term":
            return f"{field}:{_bare(value['value'] if isinstance(value, dict) else value)}"
        if kind == "terms" and isinstance(value, list):
            return f"{field}:({' OR '.join(map(_bare, value))})"
        if kind == "range" and value.keys() <= {"gt", "gte", "lt", "lte"}:
            low = f"{{{value['gt']}" if "gt" in value else f"[{value.get('gte', '*')}"
            high = f"{value['lt']}}}" if "lt" in value else f"{value.get('lte', '*')}]"
            return f"{field}:{low} TO {high}"
    return one_line(clause)


def _bare(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
