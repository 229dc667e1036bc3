"""Requests made for someone else: with their credentials, and never with the sidecar's."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import msgspec
from elastic_transport import ConnectionTimeout, HttpHeaders, TransportError
from msgspec.structs import replace

from sidecar.cluster.transport import nodes as transport
from sidecar.cluster.transport.client import Cluster, Params
from sidecar.cluster.transport.settings import ClusterSettings, public_url
from sidecar.cluster.transport.throttle import Throttle
from sidecar.errors import ClusterError

REPLY_HEADERS = ("content-type", "retry-after", "warning", "www-authenticate", "x-opaque-id")
# The parameters of a URL that choose which documents a search sees.
SCOPE_PARAMS = ("expand_wildcards", "ignore_unavailable", "preference", "routing", "search_type")


class RawReply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


def anonymous(settings: ClusterSettings) -> ClusterSettings:
    """The settings without credentials. Keys are copied by name, so that a new secret is left out too."""
    return ClusterSettings(
        url=settings.url and public_url(settings.url),
        cloud_id=settings.cloud_id,
        ca_file=settings.ca_file,
        fingerprint=settings.fingerprint,
        compress=settings.compress,
        timeout=settings.timeout,
        max_concurrent_searches=settings.max_concurrent_searches,
        max_searches_per_second=settings.max_searches_per_second,
    )


class CallersCluster(Cluster):
    """A cluster with no credentials but those that `acting_for` is given."""

    def __init__(self, settings: ClusterSettings, **limits: float | None) -> None:
        super().__init__(replace(anonymous(settings), **limits))
        self._scope: Params = {}

    def acting_for(
        self, headers: Mapping[str, str], params: Mapping[str, str], at_once: int | None = None
    ) -> Self:
        """This cluster with a caller's headers. `at_once` can only lower the limit on concurrent searches."""
        caller = self.with_headers(headers)
        if at_once and at_once < self.settings.max_concurrent_searches:
            caller.throttle = Throttle(replace(self.settings, max_concurrent_searches=at_once))
        caller._scope = {name: params[name] for name in SCOPE_PARAMS if params.get(name)}
        return caller

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        params: Params | None = None,
        content_type: str = transport.JSON,
    ) -> bytes:
        if body and self._scope and path.endswith("/_msearch"):
            # Elasticsearch 7 takes these in each search's header, and not in the URL.
            lines = msgspec.json.Decoder(msgspec.Raw).decode_lines(body)
            lines[::2] = (msgspec.json.decode(header) | self._scope for header in lines[::2])
            body = msgspec.json.Encoder().encode_lines(lines)
        return super().send(method, path, body, params, content_type)


class Relay:
    """Sends bytes once, and returns whatever the cluster answers."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._node = transport.connect(anonymous(settings)).get()
        self._timeout = settings.timeout

    def post(self, path: str, body: bytes, headers: Mapping[str, str]) -> RawReply:
        sent = HttpHeaders({**headers, "accept": transport.JSON, "content-type": transport.JSON})
        try:
            meta, content = self._node.perform_request("POST", path, body, sent, self._timeout)
        except ConnectionTimeout:
            raise ClusterError(f"the cluster did not answer within {self._timeout:g} s", 504) from None
        except TransportError as error:
            raise ClusterError(f"cannot reach the cluster ({error.message}); check that it is up") from None
        kept = {name: meta.headers[name] for name in REPLY_HEADERS if name in meta.headers}
        return RawReply(meta.status, kept, content)
