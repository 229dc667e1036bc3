"""One cluster: single requests, with credentials, timeouts and retries."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from elastic_transport import ConnectionTimeout, HttpHeaders, TlsError, TransportError

from sidecar.cluster.transport import nodes as transport
from sidecar.cluster.transport.failures import TransientError, http_failure, refuses_option
from sidecar.cluster.transport.settings import ClusterSettings, public_url, secret_headers
from sidecar.cluster.transport.throttle import Throttle
from sidecar.errors import ClusterError
from sidecar.masking import keep_secrets_among

if TYPE_CHECKING:
    from elasticsearch import Elasticsearch

T = TypeVar("T")
Client: TypeAlias = "Elasticsearch"
Params: TypeAlias = Mapping[str, Any]

ANY_JSON: msgspec.json.Decoder[Any] = msgspec.json.Decoder()
OWN_HEADERS = {"user-agent": "relevance-sidecar", "x-opaque-id": "relevance-sidecar"}
GATEWAY_FAILURES = (502, 503, 504)


def path_of(*parts: str) -> str:
    return "".join(f"/{quote(part, safe=',*')}" for part in parts)


def _query_string(params: Params) -> str:
    words = {name: str(value).lower() if isinstance(value, bool) else value for name, value in params.items()}
    return urlencode(words, safe=",*", quote_via=quote)


class Cluster:
    def __init__(self, settings: ClusterSettings, client: "Client | None" = None) -> None:
        if client is None:
            self._nodes = transport.connect(settings)
            self._headers = settings.headers | secret_headers(settings, settings.url)
        else:
            self._nodes, self._headers = transport.adopt(client)
            keep_secrets_among(self._headers.items())
        self.settings = settings
        self.throttle = Throttle(settings)
        self._refused_options: set[str] = set()
        self.url = public_url(next(iter(self._nodes.all())).base_url)

    def with_headers(self, headers: Mapping[str, str]) -> Self:
        """The same connections and throttle, with these headers in place of the cluster's own."""
        other = copy(self)
        other._headers = dict(headers)
        return other

    def request(
        self, method: str, path: str, body: object = None, params: Params | None = None, shape: Any = Any
    ) -> Any:
        """Send JSON and return the reply as a `shape`, trying again after a transient failure."""
        decoder = msgspec.json.Decoder(shape)
        payload = None if body is None else msgspec.json.encode(body)
        return self.throttle.retry(lambda: self.decode(self.send(method, path, payload, params), decoder))

    def send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        params: Params | None = None,
        content_type: str = transport.JSON,
    ) -> bytes:
        """Send one request once, and return the body of a 2xx reply."""
        headers = HttpHeaders(OWN_HEADERS | self._headers | {"accept": transport.JSON})
        if body:
            headers["content-type"] = content_type
        target = f"{path}?{_query_string(params)}" if params else path
        node = self._nodes.get()
        try:
            meta, reply = node.perform_request(method, target, body, headers, self.settings.timeout)
        except TransportError as error:
            self._nodes.mark_dead(node)
            raise self._unreachable(error) from None
        self.throttle.has_answered = True
        if meta.status in GATEWAY_FAILURES:
            self._nodes.mark_dead(node)
        else:
            self._nodes.mark_live(node)
        if not 200 <= meta.status < 300:
            refusal = http_failure(meta.status, reply, meta.headers.get("retry-after"))
            raise refusal.after(f"{self.url} answered ")
        return reply

    def with_option(self, option: str, send: Callable[[bool], T]) -> T:
        """Call `send`, telling it whether to add an option that only keeps results the same from run to run.

        Serverless places shards itself, and refuses such options. From then on they are left out.
        """
        if option not in self._refused_options:
            try:
                return send(True)
            except ClusterError as error:
                if not refuses_option(error, option):
                    raise
                self._refused_options.add(option)
        return send(False)

    def decode(self, reply: bytes, decoder: msgspec.json.Decoder[T]) -> T:
        try:
            return decoder.decode(reply)
        except ValueError as error:
            raise TransientError(
                f"{self.url} sent a reply that is not Elasticsearch's ({error}); check the URL and any proxy"
            ) from None

    def _unreachable(self, error: TransportError) -> ClusterError:
        cause = str(error.errors[0] if error.errors else error).rpartition("): ")[2]
        if isinstance(error, ConnectionTimeout):
            return TransientError(
                f"{self.url} did not answer within {self.settings.timeout:g} s; raise `timeout` if it is slow"
            )
        if isinstance(error, TlsError) and not self.throttle.has_answered:
            return ClusterError(
                f"TLS to {self.url} failed: {cause}; check ca_file, fingerprint and client_cert"
            )
        return TransientError(f"cannot reach {self.url}: {cause}; check the URL and that the cluster is up")
