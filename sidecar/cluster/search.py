"""Searches through `_msearch`. A page that comes out of here is complete, or it is an error."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, field

from sidecar.cluster.transport.batches import run_batches, unwrap
from sidecar.cluster.transport.client import Cluster, path_of
from sidecar.cluster.transport.failures import TransientError, failure, refuses_option
from sidecar.cluster.transport.nodes import NDJSON
from sidecar.errors import ClusterError
from sidecar.model import Json

# A fixed string keeps every search on the same shard copies, whose scores and ties differ from their twins'.
PREFERENCE = "relevance-sidecar"
BATCH_SIZE = 50
LARGEST_BATCH = 200
NAMED_SCORES = {"include_named_queries_score": True}
PAGE_KEYS = "took error status timed_out terminated_early _shards _clusters hits.total profile.shards.id"
ANY_HIT: Json = {"size": 1, "stored_fields": "_none_", "track_total_hits": False}


@dataclass(frozen=True)
class Pin:
    """The concrete indices that may answer, and the point in time to search them in, if any."""

    indices: frozenset[str]
    has_documents: bool
    point_in_time: Json | None = None


@dataclass(frozen=True)
class Target:
    """An index, alias or pattern on a cluster. With a `pin`, its searches must all see one state of it."""

    cluster: Cluster
    index: str
    search_type: str | None = None
    pin: Pin | None = None
    with_named_scores: bool = False


class Search(Struct, frozen=True):
    body: Json
    routing: str | None = None


class BareHit(Struct, gc=False):
    """What every hit has, so that a filtered reply drops none. A subclass adds the keys to transfer."""

    index: str = field(name="_index")


class Hit(BareHit):
    """A hit, with all that is needed to address its document."""

    engine_id: str = field(name="_id", default="")
    score: float | None = field(name="_score", default=None)
    routing: str | None = field(name="_routing", default=None)
    source: Json = field(name="_source", default_factory=dict)
    fields: dict[str, list[Any]] = field(default_factory=dict)


H = TypeVar("H", bound=BareHit)


class _Total(Struct):
    value: int
    relation: str = "eq"


class _Hits(Struct, Generic[H]):
    hits: list[H] = []
    total: _Total | None = None


class _Shards(Struct):
    total: int = 0
    successful: int = 0
    failed: int = 0
    failures: list[Json] = []


class SearchReply(Struct, Generic[H]):
    """The reply to one search."""

    took: float = -1
    found: _Hits[H] = field(name="hits", default_factory=_Hits)
    error: Any = None
    status: int | None = None
    timed_out: bool = False
    terminated_early: bool = False
    shards: _Shards = field(name="_shards", default_factory=_Shards)
    clusters: Json = field(name="_clusters", default_factory=dict)
    profile: Json = {}

    @property
    def hits(self) -> list[H]:
        return self.found.hits

    @property
    def total(self) -> int | None:
        return self.found.total.value if self.found.total else None

    def fault(self) -> ClusterError | None:
        """Why this page cannot be trusted, if it cannot."""
        if self.error is not None:
            return failure(self.error, self.status, {"error": self.error, "status": self.status})
        if self.shards.failed or self.shards.successful < self.shards.total:
            return self._shard_fault()
        if self.timed_out:
            return TransientError("the search timed out on the cluster; raise the request's `timeout`")
        if any(self.clusters.get(state) for state in ("skipped", "partial", "failed")):
            return TransientError("a remote cluster was skipped or answered in part; check its connection")
        if self.terminated_early:
            return ClusterError("the search ended early, with part of the results; remove `terminate_after`")
        if self.took < 0:
            return TransientError("the reply is not a search result; check any proxy")
        if self.shards.total == 0:
            return ClusterError("no index matches the name or pattern, or the credentials may read none", 404)
        return None

    def _shard_fault(self) -> ClusterError:
        reason = self.shards.failures[0].get("reason") if self.shards.failures else None
        lost = max(self.shards.failed, self.shards.total - self.shards.successful)
        fault = failure(reason or "check the cluster's health", 503)
        return fault.after(f"{lost} of {self.shards.total} shards failed: ")


class _Pages(Struct, Generic[H]):
    responses: list[SearchReply[H]]


def search_all(
    target: Target, searches: Iterable[Search], hit_type: type[H], batch_size: int | None = None
) -> Iterator[SearchReply[H] | ClusterError]:
    """Yield a page or a failure for each search, in order. Only the keys of `hit_type` are transferred."""
    send = partial(_send, target, hit_type)
    usual, largest = batch_size or BATCH_SIZE, batch_size or LARGEST_BATCH
    return run_batches(target.cluster.throttle, searches, send, usual, largest=largest)


def _send(
    target: Target, hit_type: type[H], batch: Sequence[Search], at_once: int
) -> list[SearchReply[H] | ClusterError]:
    pin = target.pin
    if pin is None or pin.point_in_time:
        return _exchange(target, hit_type, batch, at_once)
    # A name is resolved anew for each search. Hits tell their index, but an empty reply does not,
    # so one more search in each batch shows whether the name stands for an empty index just now.
    *replies, witness = _exchange(target, hit_type, [*batch, Search(ANY_HIT)], at_once)
    if isinstance(witness, ClusterError):
        return [reply if isinstance(reply, ClusterError) else witness for reply in replies]
    answered = [reply for reply in (*replies, witness) if not isinstance(reply, ClusterError)]
    strangers = {hit.index for reply in answered for hit in reply.hits} - pin.indices
    if strangers or (pin.has_documents and not witness.hits):
        raise moved(target, pin.indices, strangers or ["an empty index"])
    return replies


def moved(target: Target, before: Iterable[str], after: Iterable[str]) -> ClusterError:
    return ClusterError(
        f"{target.index!r} moved from {', '.join(sorted(before))} to {', '.join(sorted(after))} "
        "during the run, so the searches saw different data; run it again"
    )


def _exchange(
    target: Target, hit_type: type[H], batch: Sequence[Search], at_once: int
) -> list[SearchReply[H] | ClusterError]:
    return target.cluster.with_option("preference", partial(_post, target, hit_type, batch, at_once))


def _post(
    target: Target, hit_type: type[H], batch: Sequence[Search], at_once: int, with_preference: bool
) -> list[SearchReply[H] | ClusterError]:
    cluster, point_in_time = target.cluster, target.pin and target.pin.point_in_time
    header: Json = {"allow_partial_search_results": False}
    if target.search_type:
        header["search_type"] = target.search_type
    lines: list[Json] = []
    if point_in_time:
        path = "/_msearch"
        for search in batch:
            lines += header, search.body | {"pit": point_in_time}
    else:
        path = path_of(target.index, "_msearch")
        header["allow_no_indices"] = False
        if with_preference:
            header["preference"] = PREFERENCE
        for search in batch:
            lines += header | {"routing": search.routing} if search.routing else header, search.body
    decoder, filter_path = _reading(hit_type)
    params = {"max_concurrent_searches": at_once, "filter_path": filter_path}
    if target.with_named_scores:
        params |= NAMED_SCORES
    body = msgspec.json.Encoder().encode_lines(lines)
    replies = cluster.decode(cluster.send("POST", path, body, params, NDJSON), decoder).responses
    if len(replies) != len(batch):
        raise TransientError(f"{cluster.url} answered {len(replies)} of {len(batch)} searches")
    outcomes = [reply.fault() or reply for reply in replies]
    if (
        isinstance(outcomes[0], ClusterError)
        and with_preference
        and refuses_option(outcomes[0], "preference")
    ):
        raise outcomes[0]
    return outcomes


def search_one(target: Target, body: Json) -> SearchReply[Hit]:
    [page] = search_all(target, [Search(body)], Hit)
    return unwrap(page, f"index {target.index!r}")


@cache
def _reading(hit_type: type[H]) -> tuple[msgspec.json.Decoder[_Pages[H]], str]:
    hit_keys = [f"hits.hits.{key.encode_name}" for key in msgspec.structs.fields(hit_type)]
    kept = ["error", "status", *(f"responses.{key}" for key in [*PAGE_KEYS.split(), *hit_keys])]
    return msgspec.json.Decoder(_Pages[hit_type]), ",".join(kept)  # type: ignore[valid-type]
