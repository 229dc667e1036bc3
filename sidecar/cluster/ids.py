"""Reading the id that judgments know a document by, in the cheapest way that gives it unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from msgspec import Struct, defstruct, field

from sidecar.cluster.indices import Layout, describe
from sidecar.cluster.search import Hit, Target, search_one
from sidecar.errors import ClusterError
from sidecar.model import Json

ENGINE_ID = "_id"
EXACT_TYPES = frozenset({"keyword", "long", "integer", "short"})
SAMPLE_SIZE = 50
UNNORMALISED = " 0Aa-É_."


class _IdHit(Struct, gc=False):
    engine_id: str = field(name="_id")


@dataclass(frozen=True)
class IdReader:
    field: str = ENGINE_ID
    from_doc_values: bool = False

    @classmethod
    def choose(cls, target: Target, name: str) -> Self:
        """Doc values spare the engine from decompressing a stored block for each hit."""
        if name == ENGINE_ID:
            return cls()
        layout = describe(target, cls(name).source_keys)
        found = layout.fields.get(name)
        if not (found and found.aggregatable and found.types <= EXACT_TYPES):
            return cls(name)
        probe = {"size": SAMPLE_SIZE, "_source": cls(name).source_keys, "docvalue_fields": [name]}
        # A number written as "007" has the doc value 7.
        agreements = [
            _strings(hit.fields.get(name, [])) == stored
            for hit in search_one(target, probe).hits
            if (stored := _strings(source_values(hit.source, name)))
        ]
        may_differ = agreements and "keyword" in found.types and _may_be_normalised(target, layout, name)
        return cls(name, all(agreements) and not may_differ)

    @property
    def source_keys(self) -> list[str]:
        """The field and, for a multi-field such as `sku.keyword`, its parent."""
        return [self.field, *filter(None, [self.field.rpartition(".")[0]])]

    def fetch(self, *, addressed: bool = False, source: Sequence[str] = ()) -> Json:
        """The part of a request that fetches ids; `addressed` keeps `_id` and `_routing` as well."""
        if self.from_doc_values:
            stored = {"_source": list(source) or False} if addressed else {"stored_fields": "_none_"}
            return {"docvalue_fields": [self.field], **stored}
        return {"_source": [*source, *(self.source_keys if self.field != ENGINE_ID else ())] or False}

    @property
    def hit_type(self) -> type[Any]:
        """The least that a hit must carry for `read_all`."""
        if self.from_doc_values:
            return _doc_value_hit(self.field)
        return _IdHit if self.field == ENGINE_ID else Hit

    def read_all(self, hits: list[Any]) -> list[str]:
        """The ids of hits of `hit_type`."""
        if self.field == ENGINE_ID:
            return [hit.engine_id for hit in hits]
        if not self.from_doc_values:
            return [self.read(hit) for hit in hits]
        try:
            return [str(value) for hit in hits for (value,) in (hit.fields.id,)]
        except (AttributeError, ValueError):
            raise self._not_one_value("a hit") from None

    def read(self, hit: Hit) -> str:
        if self.field == ENGINE_ID:
            return hit.engine_id
        values = (
            hit.fields.get(self.field, []) if self.from_doc_values else source_values(hit.source, self.field)
        )
        if len(values) != 1:
            raise self._not_one_value(f"document {hit.engine_id!r}")
        return str(values[0])

    def filter(self, doc_ids: Sequence[str]) -> Json:
        """A query that matches these documents and, where the id field is analysed text, maybe others."""
        if self.field == ENGINE_ID:
            return {"ids": {"values": list(doc_ids)}}
        matches = [
            {"match": {self.field: {"query": id, "operator": "and", "lenient": True}}} for id in doc_ids
        ]
        return {"bool": {"should": matches, "minimum_should_match": 1}}

    def _not_one_value(self, subject: str) -> ClusterError:
        return ClusterError(f"{subject} does not hold exactly one value in {self.field!r}; check `id_field`")


def source_values(source: Any, path: str) -> list[Any]:
    """The plain values at a dotted path of a `_source`. A multi-field has the values of its parent."""
    if isinstance(source, list):
        return [value for item in source for value in source_values(item, path)]
    if not isinstance(source, dict):
        return [] if source is None else [source]
    return [
        value
        for key, item in source.items()
        if f"{path}.".startswith(f"{key}.")
        for value in source_values(item, path[len(key) + 1 :])
    ]


def _may_be_normalised(target: Target, layout: Layout, name: str) -> bool:
    """A reader may not see the mapping, but may ask how a made-up document would be indexed."""
    document = {layout.input_of(name): UNNORMALISED}
    docs = [{"_index": index, "doc": document, "fields": [name], "routing": "0"} for index in layout.indices]
    try:
        replies = target.cluster.request("POST", "/_mtermvectors", {"docs": docs}, {"realtime": False})[
            "docs"
        ]
        return any(list(reply["term_vectors"][name]["terms"]) != [UNNORMALISED] for reply in replies)
    except (ClusterError, LookupError):
        return True


def _strings(values: list[Any]) -> list[str]:
    return sorted(map(str, values))


@cache
def _doc_value_hit(name: str) -> type[Struct]:
    values = defstruct("Values", [("id", tuple[str | int, ...], ())], rename={"id": name}, gc=False)
    return defstruct("DocValueHit", [("fields", values | None, None)], gc=False)
