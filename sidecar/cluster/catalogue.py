"""The documents of an index, looked up by the ids that judgments use."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

from sidecar.cluster.ids import ENGINE_ID, IdReader, source_values
from sidecar.cluster.indices import semantic_fields
from sidecar.cluster.request.clauses import objects_in
from sidecar.cluster.search import Hit, Pin, Search, Target, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.model import Json

USUAL_TITLE_FIELDS = ("title", "name", "product_name", "product_title", "headline", "subject", "question")
IDS_PER_SEARCH = 100
MOST_HITS = 10_000
SEARCHES_PER_BATCH = 5


class Catalogue:
    """An index, with the fields that hold the id and the title of each document."""

    def __init__(self, target: Target, id_field: str = ENGINE_ID, title_field: str | None = None) -> None:
        self.target = target
        self.id_field = id_field
        self.title_fields = (title_field,) if title_field else USUAL_TITLE_FIELDS
        self._is_semantic: dict[str, bool] = {}

    @cached_property
    def ids(self) -> IdReader:
        return IdReader.choose(self.target, self.id_field)

    def pinned(self, pin: Pin) -> Self:
        pinned = copy(self)
        pinned.target, pinned.ids = replace(self.target, pin=pin), self.ids
        return pinned

    def matches_by_meaning(self, request: Json) -> bool:
        """Whether the request has a `match` on a `semantic_text` field."""
        names = [name for key, clause in objects_in(request) if key == "match" for name in clause]
        new = sorted(set(names) - self._is_semantic.keys())
        semantic = semantic_fields(self.target, new)
        self._is_semantic.update({name: name in semantic for name in new})
        return any(self._is_semantic[name] for name in names)

    def find(
        self, doc_ids: Iterable[str], fields: Sequence[str] = (), where: Sequence[Json] = ()
    ) -> dict[str, Hit]:
        """Those of the documents that the index has and that match the clauses of `where`, with `fields`.

        This searches rather than gets, so an alias's filter applies and no routing is needed.
        """
        wanted = dict.fromkeys(doc_ids)
        listed = list(wanted)
        fetch = self.ids.fetch(addressed=True, source=fields) | {"size": MOST_HITS, "track_total_hits": False}
        groups = (listed[at : at + IDS_PER_SEARCH] for at in range(0, len(listed), IDS_PER_SEARCH))
        searches = (
            Search({"query": {"bool": {"filter": [self.ids.filter(ids), *where]}}, **fetch}) for ids in groups
        )
        replies = search_all(self.target, searches, Hit, SEARCHES_PER_BATCH)
        subject = f"looking up documents in {self.target.index!r}"
        found = {self.ids.read(hit): hit for reply in replies for hit in unwrap(reply, subject).hits}
        return {doc_id: hit for doc_id, hit in found.items() if doc_id in wanted}

    def titles(self, doc_ids: Iterable[str]) -> dict[str, str]:
        return {doc_id: self.title(hit) for doc_id, hit in self.find(doc_ids, self.title_fields).items()}

    def title(self, hit: Hit) -> str:
        return first_text(hit, self.title_fields)


def first_text(hit: Hit, fields: Iterable[str]) -> str:
    """The text of the first of the fields that is filled."""
    texts = (str(value) for field in fields for value in source_values(hit.source, field))
    return next(filter(None, texts), "")
