"""TLS and credentials, through a proxy that demands them."""

import hashlib
import ssl
from base64 import b64encode
from pathlib import Path

import pytest
import trustme

from sidecar.cluster.transport.nodes import connect
from sidecar.cluster.transport.settings import ClusterSettings
from tests.proxy import Reply, serving

SECRET = "s3cr3t-t0ken" * 50
BASIC = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()


def guard(engine_url, authorization):
    def answer(request):
        given = request.headers.get("authorization")
        if given == authorization:
            return request.forward(engine_url)
        return Reply(401, {"error": {"type": "security_exception", "reason": f"cannot authenticate {given}"}})

    return answer


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"SIDECAR_API_KEY": f"{SECRET}\n"}, f"ApiKey {SECRET}"),
        ({"SIDECAR_API_KEY": f"ann:{SECRET}"}, BASIC.replace("Basic", "ApiKey")),
        ({"SIDECAR_BEARER_TOKEN": SECRET}, f"Bearer {SECRET}"),
        ({"SIDECAR_USERNAME": "ann", "SIDECAR_PASSWORD": SECRET}, BASIC),
    ],
)
def test_credentials_are_sent_and_never_shown(cli, configure, engine_url, monkeypatch, variables, header):
    with serving(guard(engine_url, header)) as url, serving(guard(engine_url, "other")) as hostile:
        configure(url=url)
        cli("evaluate").assert_refused("401", "credentials")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        allowed = cli("evaluate", "--format", "json", "--save-runs", "runs")
        refused = cli("evaluate", "--url", hostile)
    assert allowed.code == 0
    refused.assert_refused("401")
    shown = allowed.out + allowed.err + refused.err + Path("runs/s.jsonl").read_text()
    assert SECRET[:12] not in shown and header.split()[1][:20] not in shown


def test_a_password_in_the_url_is_used_and_hidden(cli, configure, engine_url):
    with serving(guard(engine_url, BASIC)) as url:
        configure(url=url.replace("//", f"//ann:{SECRET}@"))
        outcome = cli("doctor")
    assert outcome.code == 0
    assert SECRET not in outcome.out + cli("evaluate").err


def test_another_cluster_inherits_no_credential(cli, configure, engine_url, monkeypatch):
    monkeypatch.setenv("SIDECAR_API_KEY", SECRET)
    monkeypatch.setenv("STAGING_TOKEN", "staging")
    with (
        serving(guard(engine_url, f"ApiKey {SECRET}")) as main,
        serving(guard(engine_url, "Bearer staging")) as staging,
        serving(guard(engine_url, None)) as open_one,
    ):
        systems = f"""fields = ["title"]
            [systems.staged]
            extends = "s"
            cluster = "staging"
            [systems.open]
            extends = "staged"
            cluster = {{ url = "{open_one}" }}
            [clusters.staging]
            url = "{staging}"
            bearer_token_variable = "STAGING_TOKEN"
        """
        configure(systems, url=main)
        assert list(cli("evaluate", "--format", "json").json["systems"]) == ["s", "staged", "open"]


def test_a_path_prefix_and_plain_media_types(cli, configure, engine_url):
    def answer(request):
        assert request.target.startswith("/search/") and "vnd." not in str(request.headers)
        request.target = request.target.removeprefix("/search")
        return request.forward(engine_url)

    with serving(answer) as url:
        configure(url=f"{url}/search/", cluster="retries = 0")
        assert cli("evaluate").code == 0


@pytest.mark.usefixtures("needs_mustache")
def test_the_read_privilege_is_enough(cli, configure, write, cluster, engine_url, shop_index):
    script = {"lang": "mustache", "source": {"query": {"match": {"text": "{{query}}"}}}}
    cluster.request("PUT", "/_scripts/sidecar-test-private", {"script": script})
    reads = ("/_msearch", "/_field_caps", "/_mtermvectors", "/_render/template")

    def answer(request):
        if request.target.partition("?")[0].endswith(reads):
            return request.forward(engine_url)
        return Reply(403, {"error": {"type": "security_exception", "reason": "action is unauthorized"}})

    with serving(answer) as url:
        feedback = '[systems.t]\nextends = "s"\nfeedback = { source = "top", fields = ["text"] }'
        configure(f'template_id = "sidecar-test-private"\n{feedback}', url=url)
        assert cli("evaluate", "-m", "MRR", "--format", "json").json["systems"]["s"]["mean"]["MRR"] > 0
        assert cli("doctor").code == 0
        configure('template_id = "sidecar-test-private"\nquery_param = "q"', url=url)
        cli("evaluate").assert_refused("never uses", "query_param")
        assert cli("init", "--url", url, "--index", shop_index, "-c", "new/sidecar.toml").code == 0


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("client").private_key_and_cert_chain_pem.write_to_path(tmp_path / "client.pem")
    return authority


def test_tls(cli, configure, engine_url, authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.configure_cert(context)
    der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())

    def evaluate(cluster):
        with serving(lambda request: request.forward(engine_url), context) as url:
            configure(url=url, cluster=f"retries = 0\n{cluster}")
            return cli("evaluate")

    evaluate("").assert_refused("TLS", "ca_file")
    evaluate(f'fingerprint = "{"ab" * 32}"').assert_refused("TLS")
    assert evaluate('ca_file = "ca.pem"').code == 0
    assert evaluate(f'fingerprint = "{hashlib.sha256(der).hexdigest()}"').code == 0

    context.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(context)
    evaluate('ca_file = "ca.pem"').assert_refused()
    assert evaluate('ca_file = "ca.pem"\nclient_cert = "client.pem"').code == 0


def test_a_cloud_id_names_its_host():
    cloud_id = "shop:" + b64encode(b"cloud.example:443$search$kibana").decode()
    [node] = connect(ClusterSettings(cloud_id=cloud_id)).all()
    assert (node.scheme, node.host, node.port) == ("https", "search.cloud.example", 443)
