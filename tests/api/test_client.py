from elastic_transport.client_utils import url_to_node_config
from elasticsearch import Elasticsearch

import sidecar
from tests.proxy import Reply, serving


def test_a_users_own_client_brings_its_address_and_credentials(engine_url, shop_index):
    credentials = set()

    def answer(request):
        credentials.add(request.headers.get("authorization"))
        return request.forward(engine_url)

    plain = {"index": shop_index, "fields": ["title", "text"]}
    with serving(answer) as url:
        shop = sidecar.Sidecar(
            client=Elasticsearch(url, api_key="key"),
            judgments={"kettle": {"kettle": 1}},
            systems={"plain": plain, "marked": {"extends": "plain", "feedback": {"source": "marks"}}},
        )
        assert shop.evaluate().mean == {"plain": {"nDCG@10": 1, "AP": 1, "MRR": 1}}
        assert "mug" not in shop.search("kettle").ids
        assert "mug" in shop.search("kettle", relevant="teapot").ids
    assert credentials == {"ApiKey key"}


def test_a_failing_node_of_a_users_client_is_passed_over(engine_url, shop_index):
    refused = []

    def refuse(request):
        refused.append(request)
        return Reply(503)

    with serving(refuse) as failing, serving(lambda request: request.forward(engine_url)) as working:
        shop = sidecar.Sidecar(
            client=Elasticsearch([failing, working]),
            systems={"plain": {"index": shop_index, "fields": ["title"]}},
        )
        assert all("kettle" in shop.search("kettle").ids for _ in range(40))
    # If it were not passed over, it would get every second request.
    assert 1 <= len(refused) <= 10


def test_arguments_join_the_settings_file(configure):
    configure()
    shop = sidecar.Sidecar("sidecar.toml", systems={"titles": {"extends": "s", "fields": ["title"]}})
    assert shop.compare("s", "titles").differences["metric"].to_list() == ["nDCG@10", "AP", "MRR"]
    assert shop.gate("s", "titles").exit_code in (1, 3)


def test_a_clients_signer_signs_every_request(engine_url, shop_index):
    def sign(request):
        request.headers["authorization"] = f"Signed {request.method}"
        return request

    def answer(request):
        is_signed = request.headers.get("authorization") == f"Signed {request.method}"
        return request.forward(engine_url) if is_signed else Reply(403, {"message": "not signed"})

    with serving(answer) as url:
        node = url_to_node_config(url).replace(_extras={"requests.session.auth": sign})
        client = Elasticsearch([node], node_class="requests")
        systems = {"plain": {"index": shop_index, "fields": ["title"]}}
        result = sidecar.evaluate(client=client, judgments={"kettle": {"kettle": 1}}, systems=systems)
    assert result.mean["plain"]["MRR"] == 1
