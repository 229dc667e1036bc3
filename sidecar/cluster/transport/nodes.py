"""A cluster's nodes, as connections of the official transport.

The official client above it would refuse Elasticsearch 7.17, 8 and OpenSearch, and is slow to import.
"""

from typing import TYPE_CHECKING, Any

from elastic_transport import NodeConfig, NodePool, Urllib3HttpNode
from elastic_transport.client_utils import parse_cloud_id, url_to_node_config

from sidecar.cluster.transport.settings import ClusterSettings, public_url
from sidecar.errors import SettingsError

if TYPE_CHECKING:
    from elasticsearch import Elasticsearch

JSON, NDJSON = "application/json", "application/x-ndjson"
CONNECTIONS = 256


def connect(settings: ClusterSettings) -> NodePool:
    """Connections without credentials in their headers; each request brings its own."""
    tls = {
        "ca_certs": settings.ca_file,
        "client_cert": settings.client_cert,
        "client_key": settings.client_key,
        "ssl_assert_fingerprint": settings.fingerprint,
    }
    options: dict[str, Any] = {option: str(value) for option, value in tls.items() if value}
    options["http_compress"] = settings.compress or bool(settings.cloud_id)
    try:
        config = _address(settings).replace(connections_per_node=CONNECTIONS, **options)
        return NodePool([config], Urllib3HttpNode)
    except (ValueError, OSError) as error:
        raise SettingsError(f"the cluster's settings cannot be used: {error}") from error


def _address(settings: ClusterSettings) -> NodeConfig:
    if settings.url:
        return url_to_node_config(public_url(settings.url), use_default_ports_for_scheme=True)
    if not settings.cloud_id:
        raise SettingsError("no cluster is named: set `cluster.url`")
    address = parse_cloud_id(settings.cloud_id).es_address
    if not address:
        raise ValueError("the cloud id names no Elasticsearch cluster")
    return NodeConfig("https", *address)


def adopt(client: "Elasticsearch") -> tuple[NodePool, dict[str, str]]:
    """Connections to the nodes of a user's own client, which is left untouched, and that client's headers."""
    from elasticsearch import Elasticsearch

    if not isinstance(client, Elasticsearch):
        raise SettingsError('`client` must be an Elasticsearch object; give a URL as cluster={"url": ...}')
    nodes = list(client.transport.node_pool.all())
    # The client has no public way to read its credentials.
    headers = {name.lower(): value for name, value in client._headers.items()}
    # Turns are counted in each thread, and each batch has a new one, so all would go to the first node.
    pool = NodePool([node.config for node in nodes], type(nodes[0]), node_selector_class="random")
    # A signer, such as that of AWS, leaves a node's config when the node is made.
    signer = getattr(getattr(nodes[0], "session", None), "auth", None)
    for node in pool.all() if signer else ():
        node.session.auth = signer  # type: ignore[attr-defined]
    return pool, headers
