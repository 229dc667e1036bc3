"""Whose credentials go where, who may ask, and the limits."""

import gzip
import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
import trustme

from sidecar.cluster.transport.client import Cluster
from sidecar.cluster.transport.relay import CallersCluster, Relay
from sidecar.cluster.transport.settings import ClusterSettings
from sidecar.errors import ClusterError
from sidecar.project.project import Project
from sidecar.service import bodies, server
from sidecar.service.guard import AccessPolicy
from tests.proxy import Reply, serving
from tests.service_process import eventually

JSON = {"content-type": "application/json"}
TOKEN = {"x-sidecar-token": "open-sesame"}
SEARCH = {"query": {"match": {"title": "stove"}}}
BODIES = [
    ("_search", SEARCH),
    ("_search", SEARCH | {"ext": {"feedback": {}}}),
    ("_rank_eval", {"requests": [{"id": "q", "request": SEARCH, "ratings": []}], "metric": {"dcg": {}}}),
]


def assert_refused(reply, status, words):
    failure = reply.json()
    assert reply.status_code == failure["status"] == status
    assert words in failure["error"]["reason"] == failure["error"]["root_cause"][0]["reason"]


def keys_in(sent):
    names = ("authorization", "x-static-key", "x-variable-key", "x-sidecar-token", "x-tenant", "cookie")
    return {name: sent.headers[name] for name in names if name in sent.headers}


@pytest.mark.parametrize(("endpoint", "body"), BODIES)
@pytest.mark.parametrize("own", [{}, {"authorization": "ApiKey theirs", "x-tenant": "7"}])
def test_only_the_callers_credentials_are_sent(service, gateway, shop, endpoint, body, own):
    headers = own | TOKEN | {"cookie": "a=b"}
    service.http.post(f"/{shop}/{endpoint}", json=body, headers=headers).raise_for_status()
    assert gateway.requests
    assert all(keys_in(sent) == own for sent in gateway.requests)


@pytest.mark.parametrize(("endpoint", "body"), BODIES)
def test_neither_the_token_nor_the_user_in_the_url_is_lent(locked, gateway, shop, endpoint, body):
    locked.http.post(f"/{shop}/{endpoint}", json=body, headers=TOKEN).raise_for_status()
    assert gateway.requests
    assert not any(map(keys_in, gateway.requests))


def test_the_client_certificate_is_not_lent(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(tls)
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("own").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "own.pem")
    with serving(lambda _: Reply(200, {}), tls) as url:
        settings = ClusterSettings(url=url, ca_file=ca, client_cert=own)
        assert Cluster(settings).send("GET", "/") == b"{}"
        with pytest.raises(ClusterError):
            Relay(settings).post("/", b"", {})
        with pytest.raises(ClusterError):
            CallersCluster(settings).send("GET", "/")


@pytest.mark.parametrize(("endpoint", "body"), BODIES)
def test_a_caller_is_told_of_the_engines_refusal(service, gateway, shop, endpoint, body):
    refusal = {"error": {"type": "security_exception", "reason": "missing credentials"}, "status": 401}
    gateway.fault = lambda _: Reply(401, refusal)
    reply = service.http.post(f"/{shop}/{endpoint}", json=body)
    assert (reply.status_code, reply.json()) == (401, refusal)


def test_the_sidecars_own_credentials_serve_its_api_and_are_never_shown(service, gateway):
    gateway.fault = lambda sent: Reply(401, {"error": f"unknown {sent.headers['authorization']}"})
    reply = service.http.get("/_sidecar/search?q=tent")
    assert_refused(reply, 502, "HTTP 401")
    assert gateway.requests[0].headers["authorization"] == "ApiKey own-api-key"
    assert "own-api-key" not in reply.text + service.log.read_text()


@pytest.mark.parametrize(
    "path",
    ["/_search", "/a/_doc/1", "/_scripts/_search", "/a/_doc/_search", "/a%2F_doc/_search", "/%2E%2E/_search"],
)
def test_no_other_path_reaches_the_engine(service, gateway, path):
    assert_refused(service.http.post(path, json={}), 404, "_rank_eval")
    assert not gateway.requests


@pytest.mark.parametrize("index", ["_all", "a,b*,-c", "%3Clogs-%7Bnow%2Fd%7Byyyy.MM%7D%7D%3E", ".hidden"])
def test_any_index_expression_is_passed_on(service, gateway, index):
    gateway.fault = lambda _: Reply(200, {})
    service.http.get(f"/{index}/_search")
    assert [sent.target for sent in gateway.requests] == [f"/{index}/_search"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "search.example.com", "origin": "https://search.example.com"}, 200),
        ({"host": "rebound.example"}, 403),
        ({"host": "127.0.0.1.rebound.example", "origin": "http://127.0.0.1.rebound.example"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"}, 403),
    ],
)
def test_host_and_origin(service, headers, status):
    assert service.http.get("/_sidecar/marks", headers=headers).status_code == status


def test_the_page_may_be_linked_from_elsewhere(service):
    reply = service.http.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"})
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "unsafe" not in reply.headers["content-security-policy"]


def test_the_token_guards_all_but_the_probes_and_the_page(locked, shop):
    for path in ("/_sidecar/marks", "/_sidecar/metrics", f"/{shop}/_search", "/_sidecar/page/x/_search"):
        for headers in ({}, {"x-sidecar-token": "open"}, {"authorization": "Bearer open-sesame"}):
            assert_refused(locked.http.get(path, headers=headers), 401, "X-Sidecar-Token")
    for path in ("/", "/_sidecar/page/page.css", "/_sidecar/health", "/_sidecar/ready"):
        assert locked.http.get(path).status_code == 200
    assert locked.http.get("/_sidecar/page/_search").status_code == 404
    assert locked.http.get("/_sidecar/marks", headers=TOKEN).status_code == 200


@pytest.mark.parametrize(
    ("content", "headers", "status", "words"),
    [
        (b" " * 200_001, JSON, 413, "max_body_bytes"),
        ([b" " * 100_001] * 2, JSON, 413, "max_body_bytes"),
        (gzip.compress(b" " * 10**6), JSON | {"content-encoding": "gzip"}, 413, "max_body_bytes"),
        (b"{}", JSON | {"content-encoding": "gzip"}, 400, "not gzip"),
        (b"[" * 101, JSON, 400, "max_nesting"),
        (b"{}", {"content-type": "text/plain"}, 406, "must be JSON"),
    ],
    ids=["large", "chunked", "inflating", "not gzip", "deep", "form"],
)
def test_limits_on_a_body(service, gateway, content, headers, status, words):
    assert_refused(service.http.post("/a/_search", content=content, headers=headers), status, words)
    assert not gateway.requests


def test_a_header_without_end_is_refused(service):
    with socket.create_connection(("127.0.0.1", service.http.base_url.port), timeout=60) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nx-long: ".ljust(64 * 1024 + 1, b"a"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_requests_beyond_the_limit_are_refused_while_health_answers(locked, gateway):
    release = threading.Event()
    gateway.fault = lambda _: release.wait(60) and Reply(200, {})
    with ThreadPoolExecutor(8) as pool:
        held = [pool.submit(locked.http.get, "/a/_search", headers=TOKEN) for _ in range(8)]
        eventually(lambda: len(gateway.requests) == 8)
        ninth, health = locked.http.get("/a/_search", headers=TOKEN), locked.http.get("/_sidecar/health")
        release.set()
    assert_refused(ninth, 429, "max_requests")
    assert {reply.status_code for reply in (health, *(future.result() for future in held))} == {200}


def test_it_does_not_listen_beyond_loopback_without_a_token(cli, engine_url, monkeypatch):
    monkeypatch.delenv("SIDECAR_SERVICE_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    cli("serve", "--host", "0.0.0.0", "--url", engine_url).assert_refused("SIDECAR_SERVICE_TOKEN")


def test_a_port_in_use_is_refused(cli, service, engine_url):
    port = service.url.rpartition(":")[2]
    cli("serve", "--port", port, "--url", engine_url).assert_refused("cannot listen", "--port")


@pytest.fixture
def impatient(new_project, monkeypatch):
    """The address of a service for 8 requests at once, which waits one second for a client and not ten."""
    monkeypatch.setattr(server, "HEADER_SECONDS", 1)
    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 1)
    project = Project.open(new_project("max_requests = 8") / "sidecar.toml")
    running = server.build_server(project, AccessPolicy(project.settings.service, None, on_loopback=True))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(running.run, [listener])
        yield listener.getsockname()
        running.should_exit = True


def test_stalled_clients_are_dropped_and_keep_nobody_waiting(impatient, shop):
    host, port = impatient
    head = f"POST /{shop}/_search HTTP/1.1\r\nhost: {host}\r\n"
    upload = f"{head}content-type: application/json\r\ncontent-length: 99\r\n\r\n{{"
    with ExitStack() as stack:
        http = stack.enter_context(
            httpx.Client(base_url=f"http://{host}:{port}", timeout=60, trust_env=False)
        )
        http.get("/_sidecar/health").raise_for_status()
        clients = [stack.enter_context(socket.create_connection(impatient, 30)) for _ in range(13)]
        for client, text in zip(clients, [head, *[upload] * 12], strict=True):
            client.sendall(text.encode())
        assert http.post(f"/{shop}/_search", json={}).status_code == 200
        assert clients[0].recv(100) == b""
        assert all(client.recv(100).startswith(b"HTTP/1.1 408") for client in clients[1:])
