"""Term vectors of indexed and artificial documents, read through `_mtermvectors` in batches."""

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from typing import Any

import msgspec
from msgspec import Struct, field

from sidecar.cluster.search import Hit, Target
from sidecar.cluster.transport.batches import run_batches
from sidecar.cluster.transport.failures import TransientError, failure
from sidecar.errors import ClusterError, SettingsError
from sidecar.model import Json

BATCH_SIZE = 250
OPTIONS = {"term_statistics": True} | dict.fromkeys(("positions", "offsets", "payloads", "realtime"), False)
# A data stream's indices refuse a document without one.
TIMESTAMP = {"@timestamp": "2000-01-01T00:00:00Z"}


class TermCounts(Struct, gc=False):
    """How often a term occurs in the document, in how many documents of its shard, and how often there."""

    term_freq: int
    doc_freq: int = 0
    ttf: int = 0


class FieldCounts(Struct, frozen=True, gc=False):
    """How many documents of the shard have the field, and how many tokens they contain."""

    doc_count: int = 0
    sum_ttf: int = 0


class FieldVector(Struct, gc=False):
    field_statistics: FieldCounts = FieldCounts()
    terms: dict[str, TermCounts] = {}


class TermVectors(Struct, gc=False):
    """The engine's answer for one document."""

    by_field: dict[str, FieldVector] = field(name="term_vectors", default_factory=dict)
    index: str = field(name="_index", default="")
    version: int = field(name="_version", default=0)
    found: bool = False
    took: float = 0
    error: Any = None


class _BatchReply(Struct):
    docs: list[TermVectors]


DECODER = msgspec.json.Decoder(_BatchReply)


def indexed_document(hit: Hit, fields: Sequence[str]) -> Json:
    """A request for a hit's vectors. It names the concrete index, since an alias may stand for several."""
    request = {"_index": hit.index, "_id": hit.engine_id, "fields": fields}
    return request | {"routing": hit.routing} if hit.routing else request


def artificial_document(source: Json, near: Hit, fields: Sequence[str]) -> Json:
    """A request to analyse `source`, with the statistics of the shard that has the hit `near`.

    `_analyze` would need the `manage` privilege, and gives no statistics.
    """
    if near.index.startswith(".ds-"):
        source = TIMESTAMP | source
    return {"_index": near.index, "routing": near.routing or near.engine_id, "doc": source, "fields": fields}


class TermVectorClient:
    """Sends the requests of one set of credentials to one index or alias.

    A key for an alias may be refused on the index behind it. From then on, the client asks the alias.
    """

    _needs_alias = False

    def read(self, target: Target, requests: Sequence[Json]) -> list[TermVectors | ClusterError]:
        if remote := next((request["_index"] for request in requests if ":" in request["_index"]), None):
            raise SettingsError(
                f"feedback needs term vectors, which cannot be read across clusters from {remote!r}; "
                "connect to the cluster that has the index"
            )
        return list(run_batches(target.cluster.throttle, requests, partial(self._send, target), BATCH_SIZE))

    def _send(self, target: Target, batch: Sequence[Json], at_once: int) -> list[TermVectors | ClusterError]:
        if not self._needs_alias:
            try:
                outcomes = _post(target, batch)
                if not any(map(_is_forbidden, outcomes)):
                    return outcomes
            except ClusterError as error:
                if not _is_forbidden(error):
                    raise
        outcomes = _post(target, [request | {"_index": target.index} for request in batch])
        self._needs_alias |= any(isinstance(item, TermVectors) for item in outcomes)
        return outcomes


def _is_forbidden(outcome: TermVectors | ClusterError) -> bool:
    return isinstance(outcome, ClusterError) and outcome.status == HTTPStatus.FORBIDDEN


def _post(target: Target, batch: Sequence[Json]) -> list[TermVectors | ClusterError]:
    def send(with_routing: bool) -> bytes:
        docs = batch if with_routing else [_unrouted(request) for request in batch]
        return target.cluster.send("POST", "/_mtermvectors", msgspec.json.encode({"docs": docs}), OPTIONS)

    reply = target.cluster.with_option("routing", send)
    items = target.cluster.decode(reply, DECODER).docs
    if len(items) != len(batch):
        raise TransientError(f"{target.cluster.url} gave {len(items)} of {len(batch)} term vectors")
    return [item if item.error is None else _item_failure(item.error) for item in items]


def _unrouted(request: Json) -> Json:
    """Only an artificial document can do without: an indexed one that has a routing is found by it."""
    return {key: value for key, value in request.items() if key != "routing"} if "doc" in request else request


def _item_failure(error: Any) -> ClusterError:
    # An item's error comes without a status.
    is_refusal = isinstance(error, dict) and error.get("type") == "security_exception"
    return failure(error, HTTPStatus.FORBIDDEN.value if is_refusal else None)
