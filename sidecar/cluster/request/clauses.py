"""Reading the parts of a request, and clauses that several features build."""

from collections.abc import Iterator, Sequence
from typing import Any

from sidecar.model import Json

MATCHES = ("match", "match_bool_prefix", "match_phrase", "match_phrase_prefix")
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


def as_list(value: Any) -> list[Any]:
    """A list, where the engine takes either one value or a list of them."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def fields_and_options(kind: str, clause: Json) -> tuple[list[str], Json]:
    """The fields of a text or term clause, as written with any boost, and its options in their long form."""
    if kind in WITH_FIELDS:
        fields = clause.get("fields") or clause.get("default_field") or "*"
        return list(map(str, as_list(fields))), clause
    field, value = next(iter(clause.items()))
    return [field], value if isinstance(value, dict) else {"query": value}


def sort_keys(request: Json) -> list[str]:
    """What a request sorts by, which is `_score` unless it says otherwise."""
    entries = as_list(request.get("sort"))
    keys = [key for entry in entries for key in (entry if isinstance(entry, dict) else [str(entry)])]
    return keys or ["_score"]


def in_groups(field: str, keys: Sequence[Any]) -> Json:
    """A filter for some groups of a `collapse`. The documents without the field are the group None."""
    clauses: list[Json] = [{"terms": {field: [key for key in keys if key is not None]}}]
    if None in keys:
        clauses.append({"bool": {"must_not": {"exists": {"field": field}}}})
    return {"bool": {"should": clauses, "minimum_should_match": 1}}
