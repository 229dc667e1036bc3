"""A local Elasticsearch with security and TLS on, for tests of API keys and roles."""

import os
import secrets
import shutil
import ssl
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import pbkdf2_hmac
from pathlib import Path
from urllib.request import HTTPSHandler

import httpx
import pytest
import trustme
from elastic_transport.client_utils import basic_auth_to_header

from sidecar.sandbox.node import Node
from sidecar.sandbox.probe import direct_opener
from sidecar.sandbox.releases import DEFAULT_VERSION, ELASTICSEARCH, find_release

SUPERUSER = "admin"
SETTINGS = {
    "xpack.security.enabled": "true",
    "xpack.security.http.ssl.enabled": "true",
    "xpack.security.http.ssl.key": "http.key",
    "xpack.security.http.ssl.certificate": "http.pem",
    # Document and field level security need more than the basic licence.
    "xpack.license.self_generated.type": "trial",
}


@dataclass(frozen=True)
class SecuredEngine:
    """`admin` is a client of the superuser, whose password is `password`."""

    url: str
    ca_certs: Path
    admin: httpx.Client
    password: str = field(repr=False)

    def api_key(self, *names, privileges=("read",), **limits):
        """A new encoded key for these indices or aliases only. `limits` are `query` and `field_security`."""
        role = {"indices": [{"names": names, "privileges": privileges, **limits}]}
        reply = self.admin.post(
            "/_security/api_key", json={"name": "test", "role_descriptors": {"test": role}}
        )
        assert reply.is_success, reply.text
        return reply.json()["encoded"]


@pytest.fixture(scope="session")
def secured_engine():
    release = find_release(os.environ.get("SIDECAR_TEST_VERSION") or DEFAULT_VERSION)
    if release.product is not ELASTICSEARCH or not shutil.which("mvn"):
        pytest.skip("security needs a local Elasticsearch: install Maven and run `make test-elasticsearch`")
    with running_secured_engine(release.version) as engine:
        yield engine


@contextmanager
def running_secured_engine(version):
    with Node(version, SETTINGS) as node:
        node.url = node.url.replace("http:", "https:")
        ca_certs = _issue_certificate(node.config)
        password = secrets.token_hex()
        _add_superuser(node.config, password)

        tls = ssl.create_default_context(cafile=ca_certs)
        headers = {"authorization": basic_auth_to_header((SUPERUSER, password))}
        node.opener = direct_opener(HTTPSHandler(context=tls))
        node.opener.addheaders = list(headers.items())
        node.start()
        with httpx.Client(
            base_url=node.url, headers=headers, verify=tls, trust_env=False, timeout=60
        ) as admin:
            yield SecuredEngine(node.url, ca_certs, admin, password)


def _add_superuser(folder, password):
    """Write the two files of the file realm, as `elasticsearch-users` would."""
    salt, rounds = secrets.token_bytes(32), 10_000
    digest = pbkdf2_hmac("sha512", password.encode(), salt, rounds, 32)
    hashed = f"{{PBKDF2}}{rounds}${b64encode(salt).decode()}${b64encode(digest).decode()}"
    (folder / "users").write_text(f"{SUPERUSER}:{hashed}\n")
    (folder / "users_roles").write_text(f"superuser:{SUPERUSER}\n")


def _issue_certificate(folder):
    """Write the node's key and certificate. Returns the file of the authority that signed them."""
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_pem.write_to_path(folder / "http.key")
    certificate.cert_chain_pems[0].write_to_path(folder / "http.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return folder / "ca.pem"
