"""A run holds what the application's own request would show."""

import json

import pytest

from sidecar.cluster.pinning import id_table
from sidecar.errors import ClusterError, SettingsError
from sidecar.model import Query
from sidecar.project.project import Project
from sidecar.systems.runner import Runner
from tests.proxy import Reply, serving

MATCH = {"match": {"text": "{{query}}"}}
BY_PRICE = {
    "function_score": {"field_value_factor": {"field": "price", "factor": 0.001}, "boost_mode": "replace"}
}
LAMP = [Query("lamp", "lamp")]


def product(number):
    return {
        "text": "lamp " * (1 + number % 7) + "shade " * (number % 11),
        "price": number * 37 % 101,
        "group": number % 25,
        "sku": f"SKU-{number}",
        "lower": f"SKU-{number}",
        "parts": [{"name": "lamp"}],
    }


@pytest.fixture(scope="module")
def lamps(make_index):
    properties = {
        "sku": {"type": "keyword"},
        "lower": {"type": "keyword", "normalizer": "lowercase"},
        "parts": {"type": "nested"},
    }
    return {
        shards: make_index(
            {str(number): product(number) for number in range(200)},
            {"settings": {"number_of_shards": shards}, "mappings": {"properties": properties}},
        )
        for shards in (1, 3)
    }


@pytest.fixture
def system(configure, write):
    def build(index, request=None, settings=""):
        configure(f'template = "t.json"\n{settings}', index=index)
        write("t.json", request or {"query": MATCH})
        return Project.open().system("s")

    return build


def served(cluster, index, request):
    body = json.loads(json.dumps(request).replace("{{query}}", "lamp"))
    return [hit["_id"] for hit in cluster.request("POST", f"/{index}/_search", body)["hits"]["hits"]]


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize(
    "parts",
    [
        {"aggs": {"groups": {"terms": {"field": "group"}}}, "highlight": {"fields": {"text": {}}}},
        {"sort": [{"price": "desc"}, "sku"], "_source": ["price"], "fields": ["sku"]},
        {"collapse": {"field": "group", "inner_hits": {"name": "more"}}},
        {"post_filter": {"range": {"price": {"gt": 50}}}, "size": 24},
        {
            "query": {
                "nested": {"path": "parts", "query": {"match": {"parts.name": "{{query}}"}}, "inner_hits": {}}
            }
        },
        {"rescore": {"query": {"rescore_query": BY_PRICE, "score_mode": "multiply"}}},
        {"rescore": [{"window_size": 15, "query": {"rescore_query": BY_PRICE, "score_mode": "multiply"}}]},
        {
            "rescore": {"window_size": 3, "query": {"rescore_query": BY_PRICE, "score_mode": "min"}},
            "size": 20,
        },
    ],
    ids=lambda parts: "+".join(parts),
)
def test_the_top_results_are_those_served_at_any_depth(system, cluster, lamps, shards, parts):
    request = {"query": MATCH} | parts
    expected = served(cluster, lamps[shards], request)
    for depth, settings in [(5, ""), (100, ""), (100, 'id_field = "sku"')]:
        ranking = system(lamps[shards], request, settings).run(LAMP, depth).to_dict()["lamp"]
        assert [doc_id.removeprefix("SKU-") for doc_id in ranking[: len(expected)]] == expected[:depth]
        assert len(set(ranking)) == len(ranking) >= min(depth, 25)


def test_a_rescore_window_is_explained(cli, system, cluster, lamps, write):
    request = {"query": MATCH, "rescore": {"query": {"rescore_query": BY_PRICE, "score_mode": "multiply"}}}
    assert served(cluster, lamps[1], request | {"size": 100})[:10] != served(cluster, lamps[1], request)
    system(lamps[1], request)
    assert cli("evaluate").err.count("rescore window") == 1


def test_a_search_pipeline_is_applied(system, cluster, lamps):
    if cluster.request("GET", "/")["version"].get("distribution") != "opensearch":
        pytest.skip("only OpenSearch has search pipelines")
    cheap = {"filter_query": {"query": {"range": {"price": {"lt": 5}}}}}
    cluster.request("PUT", "/_search/pipeline/sidecar-test", {"request_processors": [cheap]})
    ranking = system(lamps[1], settings='search_pipeline = "sidecar-test"').run(LAMP, 100).to_dict()["lamp"]
    assert sorted(map(int, ranking)) == [number for number in range(200) if product(number)["price"] < 5]


@pytest.mark.parametrize(
    ("field", "fast"), [("sku", True), ("lower", False), ("price", False), ("text", False)]
)
def test_an_id_field_gives_the_ids_as_they_were_written(system, lamps, field, fast):
    by_engine_id = system(lamps[1]).run(LAMP, 10).to_dict()["lamp"]
    chosen = system(lamps[1], settings=f'id_field = "{field}"')
    expected = [str(product(int(doc_id))[field]) for doc_id in by_engine_id]
    assert chosen.run(LAMP, 10).to_dict()["lamp"] == expected
    assert chosen.catalogue.ids.from_doc_values == fast
    assert chosen.titles([expected[0], "absent"]).keys() == {expected[0]}


def test_a_normalizer_is_noticed_though_it_changes_few_ids(system, make_index):
    skus = [*map(str, range(60)), "AB-1"]
    properties = {"sku": {"type": "keyword", "normalizer": "lowercase"}}
    index = make_index(
        {sku: {"text": "lamp", "sku": sku} for sku in skus}, {"mappings": {"properties": properties}}
    )
    assert system(index, settings='id_field = "sku"').run(LAMP, 100).to_dict() == {"lamp": skus}


def test_a_keyword_multi_field_is_read_from_doc_values(system, make_index):
    chosen = system(make_index({"1": {"text": "lamp", "sku": "AB-1"}}), settings='id_field = "sku.keyword"')
    assert (chosen.run(LAMP, 10).to_dict(), chosen.catalogue.ids.from_doc_values) == (
        {"lamp": ["AB-1"]},
        True,
    )


@pytest.mark.parametrize("skus", [None, ["a", "b"]])
def test_a_hit_without_one_id_is_refused(system, make_index, skus):
    index = make_index({"1": {"text": "lamp", "id": "1"}, "2": {"text": "lamp", "id": skus}})
    with pytest.raises(ClusterError, match="id_field"):
        system(index, settings='id_field = "id"').run(LAMP, 10)


def test_aliases_patterns_and_routing(system, cluster, make_index):
    first = make_index({"a": {"text": "lamp", "price": 1}, "b": {"text": "lamp", "price": 9}})
    second = make_index({}, {"settings": {"number_of_shards": 4}})
    for doc_id, tenant in [("c", "north"), ("d", "east")]:
        cluster.request(
            "PUT", f"/{second}/_doc/{doc_id}", {"text": "lamp"}, {"routing": tenant, "refresh": "true"}
        )
    cluster.request("PUT", f"/{first}/_alias/{first}-cheap", {"filter": {"range": {"price": {"lt": 5}}}})

    run = system(f"{first}-cheap").run(LAMP, 10)
    assert (run.to_dict(), run.provenance.indices) == ({"lamp": ["a"]}, (first,))
    assert sorted(system(f"{first},{second[:-1]}*").run(LAMP, 10).to_dict()["lamp"]) == ["a", "b", "c", "d"]
    routed = system(second, settings='routing = "{{tenant}}"')
    queries = [Query(tenant, "lamp", {"tenant": tenant}) for tenant in ("north", "east")]
    assert routed.run(queries, 10).to_dict() == {"north": ["c"], "east": ["d"]}
    with pytest.raises(SettingsError, match="`routing` is empty"):
        routed.run([*queries, *LAMP], 10)


def test_a_sorted_index_is_not_taken_for_a_partial_search(system, make_index):
    definition = {
        "settings": {"sort.field": "price"},
        "mappings": {"properties": {"price": {"type": "long"}}},
    }
    index = make_index({str(price): {"text": "lamp", "price": price} for price in range(50)}, definition)
    assert system(index, {"query": MATCH, "sort": ["price"]}).run(LAMP, 2).to_dict() == {"lamp": ["0", "1"]}


@pytest.fixture
def small_table(monkeypatch):
    monkeypatch.setattr(id_table, "FEWEST_HITS", 1)
    monkeypatch.setattr(id_table, "PAGE_SIZE", 64)


def run_once(system, queries, depth):
    with Runner() as runner:
        return runner.run([system], queries, depth)[0]


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"collapse": {"field": "group"}, "from": 2},
        {"query": {"constant_score": {"filter": MATCH}}},
        {"sort": [{"price": "desc"}, "_score"]},
        {"rescore": {"window_size": 200, "query": {"rescore_query": BY_PRICE}}},
    ],
    ids=lambda extra: "+".join(extra),
)
def test_the_id_table_changes_no_ranking(
    system, cluster, lamps, small_table, sent, has_shard_doc, shards, extra
):
    request = {"query": MATCH} | extra
    run = run_once(system(lamps[shards], request), [*LAMP, Query("2", "shade")], 150)
    assert run.to_dict()["lamp"] == served(cluster, lamps[shards], request | {"size": 150})
    by_address = any(
        b"_none_" in line and b"lamp" in line for *_, body in sent for line in (body or b"").splitlines()
    )
    assert by_address == (shards == 1 or (has_shard_doc and not extra.keys() & {"sort", "rescore"}))


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("depth", [100, 20_000], ids=["by source", "by table"])
@pytest.mark.parametrize(
    ("mapping", "odd_code"),
    [({"type": "long"}, "012119"), ({"type": "keyword", "normalizer": "no_slash"}, "12/119")],
)
def test_an_id_that_its_doc_value_changes_is_read_as_written(
    request, system, make_index, mapping, odd_code, depth, shards
):
    analysis = {
        "normalizer": {"no_slash": {"type": "custom", "char_filter": ["slash"]}},
        "char_filter": {"slash": {"type": "mapping", "mappings": ["/=>"]}},
    }
    if "normalizer" in mapping:
        request.getfixturevalue("needs_char_filters")
    else:
        analysis = {}
    codes = [*map(str, range(60)), odd_code]
    index = make_index(
        {f"d{code}": {"text": "lamp", "code": code} for code in codes},
        {
            "settings": {"analysis": analysis, "number_of_shards": shards, "max_result_window": 20_000},
            "mappings": {"properties": {"code": mapping}},
        },
    )
    chosen = system(index, settings='id_field = "code"')
    assert sorted(run_once(chosen, LAMP, depth).to_dict()["lamp"]) == sorted(codes)
    assert chosen.titles(codes).keys() == set(codes)


def test_a_match_on_a_semantic_field_gets_its_first_page_at_its_own_size(cli, configure, write, engine_url):
    """The proxy refuses a `term` query on `text`, as Elasticsearch does on a `semantic_text` field."""
    refusal = {
        "type": "illegal_argument_exception",
        "reason": "semantic_text fields do not support term query",
    }
    sizes = set()

    def answer(request):
        reply = request.forward(engine_url)
        body = json.loads(reply.body)
        for at, sent in enumerate(request.searches):
            if "text" in sent.get("query", {}).get("term", {}):
                body["responses"][at] = {"error": refusal, "status": 400}
            if "match" in sent.get("query", {}):
                sizes.add((*sent["query"]["match"], sent["size"]))
        return Reply(reply.status, body)

    with serving(answer) as url:
        configure('template = "t.json"', url=url)
        for field in ("title", "text"):
            write("t.json", {"query": {"match": {field: "{{query}}"}}})
            assert cli("evaluate").code == 0
    assert sizes == {("title", 100), ("text", 10), ("text", 100)}
