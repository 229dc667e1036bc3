"""Searches whose hits carry the score of each named query."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from sidecar.cluster.search import (
    ANY_HIT,
    NAMED_SCORES,
    PREFERENCE,
    Hit,
    Search,
    SearchReply,
    Target,
    search_all,
)
from sidecar.cluster.transport.batches import run_batches
from sidecar.cluster.transport.client import path_of
from sidecar.errors import ClusterError
from sidecar.model import Json

SEARCHES_IN_TURN = 20


class NamedHit(Hit):
    matched_queries: dict[str, float] = msgspec.field(default_factory=dict)


_DECODER = msgspec.json.Decoder(SearchReply[NamedHit])


def search_named(target: Target, bodies: Iterable[Json]) -> Iterator[SearchReply[NamedHit] | ClusterError]:
    """A page or a failure for each body. OpenSearch gives these scores only outside `_msearch`."""
    batched = replace(target, with_named_scores=True)
    [probe] = search_all(batched, [Search(ANY_HIT)], NamedHit)
    if isinstance(probe, ClusterError):
        return run_batches(target.cluster.throttle, bodies, partial(_in_turn, target), SEARCHES_IN_TURN)
    return search_all(batched, map(Search, bodies), NamedHit)


def _in_turn(target: Target, bodies: Sequence[Json], _: int) -> list[SearchReply[NamedHit] | ClusterError]:
    params: Json = NAMED_SCORES | ({"search_type": target.search_type} if target.search_type else {})
    if target.pin and target.pin.point_in_time:
        path, bodies = "/_search", [body | {"pit": target.pin.point_in_time} for body in bodies]
    else:
        path, params = path_of(target.index, "_search"), params | {"preference": PREFERENCE}
    cluster = target.cluster
    sent = (cluster.send("POST", path, msgspec.json.encode(body), params) for body in bodies)
    replies = (cluster.decode(reply, _DECODER) for reply in sent)
    return [reply.fault() or reply for reply in replies]
