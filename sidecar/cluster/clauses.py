"""Looking inside a request."""

from collections.abc import Iterator
from typing import Any

from sidecar.model import Json

MATCHES = ("match", "match_bool_prefix", "match_phrase", "match_phrase_prefix")
KEYED_BY_FIELD = (*MATCHES, "fuzzy", "prefix", "range", "term", "terms", "wildcard")
WITH_FIELD = ("collapse", "exists", "field_value_factor", "knn", "rank_feature")
WITH_FIELDS = ("combined_fields", "multi_match", "query_string", "simple_query_string")


def objects_in(node: Any, key: str = "") -> Iterator[tuple[str, Json]]:
    """Every object in a request, with the key that holds it or its list."""
    if isinstance(node, dict):
        yield key, node
        for name, value in node.items():
            yield from objects_in(value, name)
    elif isinstance(node, list):
        for item in node:
            yield from objects_in(item, key)


def fields_in(request: Json) -> set[str]:
    """The fields that the common clauses of a request search, filter or score by."""
    found: set[str] = set()
    for key, clause in objects_in({key: part for key, part in request.items() if not key.startswith("agg")}):
        if key in KEYED_BY_FIELD:
            found |= clause.keys() - {"boost", "_name"}
        elif key in WITH_FIELD and "field" in clause:
            found.add(clause["field"])
        elif key in WITH_FIELDS:
            fields = clause.get("fields", [])
            found |= {field.partition("^")[0] for field in ([fields] if isinstance(fields, str) else fields)}
    return {field for field in found if "*" not in field and field not in request.get("runtime_mappings", ())}
