"""The fields that a request ranks by, and which of them an index lacks."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from sidecar.cluster.indices import describe
from sidecar.cluster.request.clauses import MATCHES, WITH_FIELDS, as_list
from sidecar.cluster.search import Target
from sidecar.model import Json, Query

RANKING_PARTS = ("collapse", "knn", "post_filter", "query", "rescore", "retriever", "sort", "sub_searches")
TERM_LEVEL = ("fuzzy", "prefix", "range", "regexp", "span_term", "term", "terms", "terms_set", "wildcard")
GEO = ("_geo_distance", "geo_bounding_box", "geo_distance", "geo_polygon", "geo_shape", "shape")
DECAYS = ("exp", "gauss", "linear")
BY_MODEL = ("knn", "neural", "neural_sparse", "text_expansion")
KEYED_BY_FIELD = (*MATCHES, *TERM_LEVEL, *GEO, *DECAYS, *BY_MODEL, "intervals")
"""Clauses whose keys are fields, apart from OPTIONS."""
OPTIONS = frozenset({"_name", "boost", "multi_value_mode", "value_type"})
GEO_OPTIONS = frozenset(
    {"distance", "distance_type", "mode", "nested", "order", "type", "unit", "validation_method"}
)
NAMING_KEYS = ("default_field", "field", "fields")
NAMING_CLAUSES = (
    *WITH_FIELDS,
    *("collapse", "distance_feature", "exists", "field_value_factor", "more_like_this", "random_score"),
    *("rank_feature", "semantic", "sparse_vector"),
)
"""Clauses that name their fields under NAMING_KEYS."""
NOT_CLAUSES = ("_script", "inner_hits", "learning_to_rank", "params", "percolate", "script")
"""What these hold is data or presentation, even where it looks like a clause."""
BUILT_IN = frozenset({"_doc", "_id", "_index", "_routing", "_score", "_seq_no", "_shard_doc", "_tier"})
OPEN_TYPES = frozenset({"derived", "flat_object", "flattened", "rank_features", "sparse_vector"})
"""Types that take any key, and list none."""


def fields_in(request: Json) -> set[str]:
    """The fields that a request searches, filters, scores, sorts or collapses by, less those it defines."""
    named = (name for key in RANKING_PARTS for name in _named(key, request.get(key)))
    own = {*request.get("runtime_mappings", ()), *request.get("derived", ())}
    fields = {name.partition("^")[0] for name in named if isinstance(name, str)}
    return {field for field in fields if field and "*" not in field and own.isdisjoint(lineage(field))}


def fields_used(render: Callable[[Iterable[Query]], Iterable[Json]], queries: Iterable[Query]) -> set[str]:
    """The fields of these queries' requests. Params may name a field or add a clause, and a text does not."""
    distinct = {repr(query.params): query for query in queries}
    return {field for request in render(distinct.values()) for field in fields_in(request)}


def missing_fields(target: Target, fields: Iterable[str]) -> list[str]:
    """Those of the fields that none of the target's indices has."""
    known = describe(target).fields
    takes_any_key = {name for name, field in known.items() if field.types & OPEN_TYPES}
    present = BUILT_IN.union(*map(lineage, known))
    return sorted(field for field in set(fields) - present if takes_any_key.isdisjoint(lineage(field)))


def lineage(field: str) -> list[str]:
    """`a.b.c`, and the objects `a` and `a.b` that hold it."""
    parts = field.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _named(key: str, value: Any) -> Iterator[object]:
    """A clause that names a field is not entered further, so a field may be called `range` or `match`."""
    if isinstance(value, list):
        for item in value:
            yield from _named(key, item)
    elif key == "sort":
        yield from _sorted_by(value)
    elif not isinstance(value, dict) or key in NOT_CLAUSES or value.get("ignore_unmapped"):
        return
    elif key in NAMING_CLAUSES or (key == "knn" and isinstance(value.get("field"), str)):
        for name in NAMING_KEYS:
            yield from as_list(value.get(name))
        yield from _named("filter", value.get("filter"))
    elif key in KEYED_BY_FIELD and not (key == "linear" and "retrievers" in value):
        yield from _keys_of(key, value)
    else:
        for name, part in value.items():
            yield from _named(name, part)


def _keys_of(kind: str, clause: Json) -> Iterator[object]:
    for name, options in clause.items():
        is_option = name in OPTIONS or name == "ignore_unmapped" or (kind in GEO and name in GEO_OPTIONS)
        if not is_option:
            yield name
        if kind in BY_MODEL and isinstance(options, dict):
            yield from _named("filter", options.get("filter"))


def _sorted_by(key: Any) -> Iterator[object]:
    """A sort with `unmapped_type` says that its field may be missing."""
    if not isinstance(key, dict):
        yield key
        return
    for name, options in key.items():
        if name in ("_geo_distance", "_script"):
            yield from _named(name, options)
        elif not (isinstance(options, dict) and "unmapped_type" in options):
            yield name
