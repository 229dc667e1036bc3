"""`/{index}/_search`, driven by the official client."""

import json
import threading
from uuid import uuid4

import pytest
from elasticsearch import ApiError, Elasticsearch

from tests.proxy import Reply

TENT = {"multi_match": {"query": "tent", "fields": ["title^2", "text"], "_name": "feedback"}}
TOP = {"feedback": {"source": "top", "fields": ["title", "text"]}}


def ids(reply):
    return [hit["_id"] for hit in reply["hits"]["hits"]]


def stranger(client):
    """A caller for whom nothing is cached."""
    return client.options(api_key=uuid4().hex)


def test_a_plain_search_passes_through_byte_for_byte(service, gateway, shop):
    body = b'{ "query": {"match": {"title": {"query": "feedback", "boost": 1.10}}}, "ext": {"other": 1} }'
    gateway.fault = lambda _: Reply(200, b'{"took" : 1.0}', {"warning": "299 old", "set-cookie": "a=b"})
    reply = service.http.post(
        f"/{shop}/_search?routing=a%26b&pretty", content=body, headers={"content-type": "application/json"}
    )
    [sent] = gateway.requests
    assert (sent.target, sent.body) == (f"/{shop}/_search?routing=a%26b&pretty=", body)
    assert (reply.content, reply.headers["warning"]) == (b'{"took" : 1.0}', "299 old")
    assert "set-cookie" not in reply.headers


@pytest.mark.parametrize("compress", [False, True])
def test_the_official_client_gets_the_engines_reply(service, cluster, shop, compress):
    with Elasticsearch(service.url, http_compress=compress) as client:
        assert client.ping()
        reply = client.search(index=shop, query=TENT, from_=2, size=3)
        assert ids(client.search(index=shop, q="title:trojan")) == ['=cmd|"<b>"']
    direct = cluster.request("POST", f"/{shop}/_search", {"query": TENT, "from": 2, "size": 3})
    assert reply.body | {"took": 0} == direct | {"took": 0}


@pytest.mark.parametrize("feedback", ["top", "marks"])
def test_feedback_ranks_as_the_configured_system_does(client, service, shop, feedback):
    marks = {"relevant": ["TE02"], "not_relevant": ["SH04"]} if feedback == "marks" else {}
    reply = client.search(index=shop, query=TENT, ext={"feedback": marks})
    params = {"q": "tent", "feedback": feedback, "stored": False, **marks}
    system = service.http.get("/_sidecar/search", params=params).json()
    assert ids(reply) == [hit["id"] for hit in system["hits"]] != ids(client.search(index=shop, query=TENT))
    assert reply["ext"]["feedback"]["added_terms"] == system["added_terms"] != []


def test_aggregations_highlighting_and_paging_survive_feedback(client, shop):
    whole = client.search(index=shop, query=TENT, ext=TOP, size=8)
    page = client.search(
        index=shop,
        query=TENT,
        ext=TOP,
        from_=4,
        size=4,
        aggs={"kinds": {"terms": {"field": "category.keyword", "size": 100, "missing": "none"}}},
        highlight={"fields": {"title": {}}},
        typed_keys=True,
    )
    assert ids(page) == ids(whole)[4:]
    assert "<em>" in page["hits"]["hits"][0]["highlight"]["title"][0]
    buckets = page["aggregations"]["sterms#kinds"]["buckets"]
    assert sum(bucket["doc_count"] for bucket in buckets) == page["hits"]["total"]["value"]


def test_clicks_count_as_marks(client, shop):
    clicks = {"shown": ["SH04", "TE02", "TE09"], "clicked": ["TE02"]}
    marks = {"not_relevant": ["SH04"], "relevant": ["TE02"]}
    implicit, explicit = (client.search(index=shop, query=TENT, ext={"feedback": f}) for f in (clicks, marks))
    assert (implicit["hits"], implicit["ext"]) == (explicit["hits"], explicit["ext"])
    assert "SH04" not in ids(implicit)


def test_a_mark_outside_an_aliass_filter_gives_no_terms(client, alias):
    tents = alias(filter={"term": {"category.keyword": "Tents"}})
    reply = client.search(index=tents, query=TENT, ext={"feedback": {"relevant": ["CA08"]}})
    feedback = reply["ext"]["feedback"]
    assert (feedback["applied"], feedback["added_terms"], feedback["ignored_marks"]) == (False, [], ["CA08"])


def test_a_repeated_search_takes_no_terms_from_a_document_that_has_gone(client, cluster, make_index):
    index = make_index({"a": {"text": "tent secret"}, "b": {"text": "secret"}, "c": {"text": "tent"}})

    def found():
        reply = client.search(index=index, query=TENT, ext={"feedback": {"relevant": ["a"]}})
        return sorted(hit["_id"] for hit in reply["hits"]["hits"])

    assert found() == found() == ["a", "b", "c"]
    cluster.request("DELETE", f"/{index}/_doc/a", params={"refresh": "true"})
    assert found() == ["c"]


def test_only_a_named_clause_is_widened_and_the_reply_says_so(client, shop):
    def search(query, **options):
        reply = client.search(index=shop, query=query, ext={"feedback": options})
        return reply["ext"]["feedback"]["mode"], reply["hits"]["total"]["value"]

    unnamed = {"multi_match": {"query": "tent", "fields": ["title^2", "text"]}}
    matches = client.search(index=shop, query=unnamed)["hits"]["total"]["value"]
    assert (
        search(unnamed)
        == search(unnamed, mode="widen")
        == search(TENT, mode="reorder")
        == ("reorder", matches)
    )
    mode, total = search(TENT)
    assert (mode, total > matches) == ("widen", True)


@pytest.mark.parametrize("score", [[], ["_score"]])
def test_a_sort_in_the_url_counts_as_one_in_the_body(client, gateway, shop, score):
    in_url, in_body = (
        client.search(index=shop, query=TENT, sort=[by, *score], ext=TOP)
        for by in ("category.keyword:desc", {"category.keyword": "desc"})
    )
    sent, _ = gateway.sent_to("_search")
    assert ("sort=" in sent.target, "sort" in json.loads(sent.body)) == (True, False)
    assert in_url["ext"]["feedback"]["mode"] == ("reorder" if score else None)
    assert (in_url["hits"], in_url["ext"]) == (in_body["hits"], in_body["ext"])


def test_a_restriction_is_not_taken_for_the_query(client, make_index):
    ours = {"text": "sales report", "groups": "sales staff"}
    index = make_index({"ours": ours, "theirs": {"text": "sales report merger", "groups": "board staff"}})
    for words in ({"match": {"text": "sales"}}, {"prefix": {"text": "rep"}}):
        query = {"bool": {"must": [words, {"match": {"groups": "sales"}}]}}
        for marks in ({}, {"relevant": ["theirs"]}):
            reply = client.search(index=index, query=query, ext={"feedback": marks})
            assert ids(reply) == ["ours"]
            assert not {"merger", "board"} & {
                term["text"] for term in reply["ext"]["feedback"]["added_terms"]
            }


@pytest.mark.parametrize("source", [{}, {"excludes": ["text"]}])
def test_a_rebuilt_index_gives_no_terms_of_the_old_one(client, cluster, make_index, source):
    definition = {
        "mappings": {"_source": source, "properties": {"text": {"type": "text", "term_vector": "yes"}}}
    }
    index = make_index({}, definition)
    for word in ("secret", "canvas"):
        cluster.request("DELETE", f"/{index}")
        cluster.request("PUT", f"/{index}", definition)
        cluster.request("PUT", f"/{index}/_doc/1", {"text": f"tent {word}"}, {"refresh": "true"})
        for _ in range(2):
            reply = client.search(index=index, query={"match": {"text": "tent"}}, ext={"feedback": {}})
            assert [term["text"] for term in reply["ext"]["feedback"]["added_terms"]] == [word]


def test_an_earlier_expansion_is_never_sent_again(client, gateway, shop):
    client.search(index=shop, query=TENT, ext=TOP)
    gateway.requests.clear()
    gateway.fault = lambda sent: "_msearch" in sent.target and Reply(429, {"error": "no"})
    client.search(index=shop, query=TENT, ext=TOP)
    [sent] = gateway.sent_to("_search")
    assert json.loads(sent.body) == {"query": TENT}


def test_feedback_documents_come_from_the_routed_shard(client, make_index):
    documents = {str(n): {"text": f"shared word{n}"} for n in range(12)}
    index = make_index(documents, {"settings": {"number_of_shards": 3, "number_of_replicas": 0}})
    search = {"index": index, "query": {"match": {"text": "shared"}}, "routing": "0", "size": 12}
    visible = {f"word{id}" for id in ids(client.search(**search))}
    added = client.search(**search, ext={"feedback": {}})["ext"]["feedback"]["added_terms"]
    assert len(visible) < 12
    assert set() < {term["text"] for term in added} <= visible


def test_text_names_the_query_among_several_clauses(client, shop):
    query = {"bool": {"must": {"match": {"title": "tent"}}, "should": {"match": {"text": "waterproof"}}}}
    unclear = client.search(index=shop, query=query, ext=TOP)
    assert "which clause" in unclear["ext"]["feedback"]["reason"]
    assert ids(unclear) == ids(client.search(index=shop, query=query))
    assert client.search(index=shop, query=query, ext={"feedback": {"text": "tent"}})["ext"]["feedback"][
        "applied"
    ]


@pytest.mark.parametrize(
    ("refused", "status", "words"),
    [
        (lambda sent: "_mtermvectors" in sent.target, 429, "HTTP 429"),
        (lambda sent: b'"term"' in sent.body, 400, "expanded search was refused"),
    ],
)
def test_a_failed_expansion_gives_the_original_results_without_retries(
    client, gateway, shop, refused, status, words
):
    gateway.fault = lambda sent: refused(sent) and Reply(status, {"error": "no"})
    reply = stranger(client).search(index=shop, query=TENT, ext=TOP)
    assert ids(reply) == ids(client.search(index=shop, query=TENT))
    assert reply["ext"]["feedback"]["applied"] is False
    assert words in reply["ext"]["feedback"]["reason"]
    assert len(list(filter(refused, gateway.requests))) == 1


def test_the_reply_does_not_wait_for_a_late_expansion(client, gateway, shop):
    answered = threading.Event()
    gateway.fault = lambda sent: "_field_caps" in sent.target and answered.wait(60) and Reply(503)
    reply = stranger(client).search(index=shop, query=TENT, ext={"feedback": {"timeout": 0.1}})
    answered.set()
    assert ids(reply) == ids(client.search(index=shop, query=TENT))
    assert "time budget of 0.1 s" in reply["ext"]["feedback"]["reason"]


@pytest.mark.parametrize("ext", [None, TOP])
@pytest.mark.parametrize(
    ("index", "query"), [("sidecar-test-absent", TENT), (None, {"bool": {"must": [TENT, {"nope": {}}]}})]
)
def test_the_engines_errors_come_back(client, shop, index, query, ext):
    with pytest.raises(ApiError) as raised:
        client.search(index=index or shop, query=query, ext=ext)
    status, kind = (404, "index_not_found_exception") if index else (400, "parsing_exception")
    assert raised.value.status_code == status
    assert kind in str(raised.value.body["error"]["root_cause"])


@pytest.mark.parametrize(
    ("feedback", "words"),
    [
        ({"relevent": ["a"]}, "did you mean 'relevant'"),
        ({"relevant": "a"}, "Expected `array`"),
        ({"relevant": ["a"], "not_relevant": ["a"]}, "both relevant and not"),
        ({"source": "top", "relevant": ["a"]}, '"source": "marks"'),
        (True, "must be an object"),
    ],
)
def test_bad_feedback_is_refused(client, shop, feedback, words):
    with pytest.raises(ApiError) as raised:
        client.search(index=shop, query=TENT, ext={"feedback": feedback})
    assert raised.value.status_code == 400
    assert words in raised.value.body["error"]["reason"]


def test_what_is_cached_for_one_caller_does_not_reach_another(client, gateway, shop):
    ann, bob = stranger(client), stranger(client)
    for caller, reads in [(ann, 1), (ann, 1), (bob, 2)]:
        caller.search(index=shop, query=TENT, ext=TOP)
        assert len(gateway.sent_to("_mtermvectors")) == len(gateway.sent_to("_field_caps")) == reads


def test_the_requests_of_feedback_are_valid_for_elasticsearch(client, gateway, shop, spec):
    if not spec:
        pytest.skip("needs Elasticsearch's specification from SIDECAR_TEST_DATA")
    options = {"ignore_unavailable": True, "expand_wildcards": "open", "routing": "a"}
    stranger(client).search(index=shop, query=TENT, ext=TOP, search_type="dfs_query_then_fetch", **options)
    [sent] = gateway.sent_to("_msearch")
    path, _, query = sent.target.partition("?")
    params = [pair.partition("=")[0] for pair in query.split("&")]
    assert not list(spec.departures(sent.method, path, params, sent.body))
