"""Reading each document's id once, for runs that would otherwise read it many times.

An id is a stored field, so the engine decompresses a block for every hit; that is most of the cost of a deep
search. An address is cheap to read and names one document in a snapshot. On one shard it is the sequence
number. On several it is the place in a point in time, which the engine gives only as a sort value.
"""

from contextlib import suppress
from typing import Any, Self

from msgspec import field

from sidecar.cluster.ids import IdReader
from sidecar.cluster.search import ANY_HIT, BareHit, Hit, Search, Target, search_all, search_one
from sidecar.cluster.transport.batches import unwrap
from sidecar.errors import ClusterError
from sidecar.model import Json

FEWEST_HITS = 10_000
MOST_DOCUMENTS = 1_000_000
PAGE_SIZE = 5_000
# A place in a point in time has no primary term.
NO_TERM = 0

# A request with any other key may rank by more than its score, or refuse a sort.
SORTABLE_KEYS = frozenset(
    [
        "query",
        "post_filter",
        "min_score",
        "collapse",
        "from",
        "size",
        "indices_boost",
        "runtime_mappings",
        "timeout",
        "stats",
        "track_total_hits",
        "track_scores",
        "_source",
        "fields",
        "docvalue_fields",
        "stored_fields",
        "script_fields",
        "aggs",
        "aggregations",
        "highlight",
        "suggest",
    ]
)


class _Numbered(BareHit):
    term: int = field(name="_primary_term", default=-1)
    number: int = field(name="_seq_no", default=-1)


class _Placed(BareHit):
    sort: tuple[Any, ...] = ()


class AddressedHit(Hit):
    """A hit with its address and its id."""

    term: int = field(name="_primary_term", default=-1)
    number: int = field(name="_seq_no", default=-1)
    sort: tuple[Any, ...] = ()


class IdTable:
    """The id of each document of a pinned target, by its address."""

    def __init__(self, ids: IdReader, *, one_shard: bool) -> None:
        self.hit_type: type[BareHit] = _Numbered if one_shard else _Placed
        self._reader = ids
        self._one_shard = one_shard
        # By primary term, then by number. Pairs as keys would make each look-up slower.
        self._ids: dict[int, dict[int, str]] = {}

    @classmethod
    def read_if_cheaper(cls, target: Target, ids: IdReader, expected_hits: int) -> Self | None:
        """The table of all of a target's documents, where they are fewer than the hits to come."""
        if expected_hits < FEWEST_HITS:
            return None
        most = min(expected_hits, MOST_DOCUMENTS)
        size = search_one(target, ANY_HIT | {"track_total_hits": most + 1})
        one_shard = size.shards.total == 1
        is_addressable = one_shard or (target.pin and target.pin.point_in_time)
        if not (is_addressable and size.total and size.total <= most):
            return None
        table = cls(ids, one_shard=one_shard)
        # Some indices keep no sequence numbers, a shrunk one repeats them, and older engines give no places.
        with suppress(ClusterError):
            table._read(target, most)
            return table
        return None

    def serves(self, request: Json) -> bool:
        if self._one_shard:
            return True
        return request.keys() <= SORTABLE_KEYS and "hybrid" not in request.get("query", ())

    def fetch(self, request: Json) -> Json:
        """The part of a search that gives each hit's address and nothing else."""
        if self._one_shard:
            return {"stored_fields": "_none_", "seq_no_primary_term": True}
        # Without a sort, equal scores are in this order too.
        return {"stored_fields": "_none_"} | (
            {"sort": ["_score", "_shard_doc"]} if self.serves(request) else {}
        )

    @property
    def fetch_with_ids(self) -> Json:
        return self._reader.fetch(addressed=True) | {"seq_no_primary_term": self._one_shard}

    def read_all(self, hits: list[Any]) -> list[str]:
        """Raises KeyError for a document that was written after the table was read."""
        ids = self._ids
        if self._one_shard:
            return [ids[hit.term][hit.number] for hit in hits]
        return [ids[NO_TERM][hit.sort[-1]] for hit in hits]

    def learn(self, hits: list[AddressedHit]) -> list[str]:
        """The ids of hits that were fetched with them. On one shard, they join the table."""
        doc_ids = [self._reader.read(hit) for hit in hits]
        if self._one_shard:
            self._add([(hit.term, hit.number) for hit in hits], doc_ids)
        return doc_ids

    def _read(self, target: Target, most: int) -> None:
        """Neighbours share a compressed block, so pages go in the order of storage."""
        order = "_doc" if self._one_shard else "_shard_doc"
        body = self.fetch_with_ids | {"size": PAGE_SIZE, "sort": [order], "track_total_hits": False}
        while sum(map(len, self._ids.values())) <= most:
            [reply] = search_all(target, [Search(body)], AddressedHit)
            hits = unwrap(reply, f"reading the ids of {target.index!r}").hits
            doc_ids = self.learn(hits)
            if not self._one_shard:
                self._add([(NO_TERM, hit.sort[-1]) for hit in hits], doc_ids)
            if len(hits) < PAGE_SIZE:
                return
            body = body | {"search_after": hits[-1].sort}

    def _add(self, addresses: list[tuple[int, int]], doc_ids: list[str]) -> None:
        for (term, number), doc_id in zip(addresses, doc_ids, strict=True):
            is_missing = self._one_shard and number < 0
            if is_missing or self._ids.setdefault(term, {}).setdefault(number, doc_id) != doc_id:
                raise ClusterError("the index was replaced during the run; run it again")
