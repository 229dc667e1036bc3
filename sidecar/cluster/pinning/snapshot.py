"""One state of an index, for the length of a job."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from sidecar.cluster.indices import describe
from sidecar.cluster.pinning.point_in_time import PointInTime
from sidecar.cluster.request.clauses import objects_in
from sidecar.cluster.search import ANY_HIT, Pin, Target, moved, search_one
from sidecar.cluster.transport.client import path_of
from sidecar.cluster.transport.failures import NOT_ALLOWED
from sidecar.errors import ClusterError

T = TypeVar("T")

# No shard can run this, and each refusal names the UUID of its index, which a reader is told nowhere else.
INVALID_SEARCH = {"size": 0, "query": {"term": {"_seq_no": "relevance-sidecar asks for the index uuid"}}}


class Snapshot:
    """Pins a name to the indices that it stands for now, and to their data if the cluster allows it.

    Without a point in time, searches go by the name and see writes. Then the indices' UUIDs show whether
    one was rebuilt, and a profile shows whether other copies of the shards took over.
    """

    def __init__(self, target: Target, *, point_in_time: bool) -> None:
        self._live = target
        self._shared: dict[Hashable, Any] = {}
        self.expected_hits = 0
        self.indices = describe(target, ["_id"]).indices
        self._point_in_time = PointInTime.open(target) if point_in_time else None
        pin = self._pin_in_time(self._point_in_time) if self._point_in_time else None
        self._uuids = {} if pin else _uuids(target)
        self._copies = set() if pin else _shard_copies(target)
        self.pin = pin or Pin(frozenset(self.indices), bool(search_one(target, ANY_HIT).hits))

    @property
    def notices_a_rebuild(self) -> bool:
        return bool(self.pin.point_in_time) or self._uuids.keys() == set(self.indices)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something that is read from this state of the index once, for all the systems that search it."""
        if key not in self._shared:
            self._shared[key] = make()
        found: T = self._shared[key]
        return found

    def check_unchanged(self) -> None:
        target = self._live
        indices = describe(target, ["_id"]).indices
        if indices != self.indices:
            raise moved(target, self.indices, indices)
        now = _uuids(target) if self._uuids else {}
        if rebuilt := [name for name, uuid in self._uuids.items() if now.get(name) != uuid]:
            raise ClusterError(f"index {rebuilt[0]!r} was replaced during the run; run it again")
        if self._copies and (gone := self._copies - _shard_copies(target)):
            raise ClusterError(
                f"shard copy {min(gone)} stopped serving {target.index!r} during the run, so its rankings "
                "come from different copies of the data; run it again"
            )

    def close(self) -> None:
        if self._point_in_time:
            self._point_in_time.close()
            self._point_in_time = None

    def _pin_in_time(self, point_in_time: PointInTime) -> Pin | None:
        """A key that may read only an alias can open a point in time, and is refused inside it."""
        pin = Pin(frozenset(self.indices), True, point_in_time.clause)
        with suppress(ClusterError):
            inside = search_one(replace(self._live, pin=pin), ANY_HIT)
            outside = search_one(self._live, ANY_HIT)
            # OpenSearch opens one on the shards that answer, and an alias may have moved just before.
            is_whole = inside.shards.total == outside.shards.total
            if is_whole and inside.hits and inside.hits[0].index in pin.indices:
                return pin
        self.close()
        return None


def _uuids(target: Target) -> dict[str, str]:
    try:
        reply = target.cluster.request("POST", path_of(target.index, "_search"), INVALID_SEARCH)
    except ClusterError as error:
        if error.status not in NOT_ALLOWED:
            raise
        reply = error.reply
    return {part["index"]: part["index_uuid"] for _, part in objects_in(reply) if "index_uuid" in part}


def _shard_copies(target: Target) -> set[str]:
    """A profile is the only place where a reader is told which node answered for each shard."""
    try:
        reply = search_one(target, ANY_HIT | {"profile": True})
    except ClusterError as error:
        # Document-level security forbids profiles.
        if error.status in NOT_ALLOWED:
            return set()
        raise
    return {shard["id"] for shard in reply.profile.get("shards", [])}
