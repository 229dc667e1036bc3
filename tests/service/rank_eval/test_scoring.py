"""`/{index}/_rank_eval`, against the engine's own."""

import csv
from math import log2

import pytest
from elasticsearch import ApiError

METRICS = [
    {"precision": {}},
    {"precision": {"k": 5, "relevant_rating_threshold": 2, "ignore_unlabeled": True}},
    {"recall": {"k": 20, "relevant_rating_threshold": 3}},
    {"mean_reciprocal_rank": {"k": 3, "relevant_rating_threshold": 3}},
    {"dcg": {"k": 7, "unknown_doc_rating": 1}},
    {"dcg": {"normalize": True}},
    {"expected_reciprocal_rank": {"maximum_relevance": 3, "unknown_doc_rating": 1}},
]
SEARCH = {"query": {"multi_match": {"query": "{{words}}", "fields": ["title^2", "text"]}}}


def approximately(value):
    """Engines differ in the keys that they give a hit."""
    if isinstance(value, dict):
        return {key: approximately(item) for key, item in value.items() if key not in ("_type", "_ignored")}
    if isinstance(value, list):
        return list(map(approximately, value))
    return round(value, 6) if isinstance(value, float) else value


def rated(index, grades, request=None, id="q"):
    ratings = [{"_index": index, "_id": doc_id, "rating": grade} for doc_id, grade in grades.items()]
    return {"id": id, "request": request or {"query": {"ids": {"values": ["TE01"]}}}, "ratings": ratings}


@pytest.fixture
def judged(service, shop):
    """The shop's judgments as a body without a metric. One request has no rating, and one no hit."""
    ratings = {"tent pegs": [], "zzz": [{"_index": shop, "_id": "TE01", "rating": 1}]}
    for row in csv.DictReader((service.folder / "judgments.csv").read_text().splitlines()):
        rating = {"_index": shop, "_id": row["docid"], "rating": int(row["rating"])}
        ratings.setdefault(row["query"], []).append(rating)
    requests = [
        {
            "id": text,
            "template_id": "t",
            "params": {"words": text},
            "ratings": own,
            "summary_fields": ["title"],
        }
        for text, own in ratings.items()
    ]
    return {"templates": [{"id": "t", "template": {"source": SEARCH}}], "requests": requests}


@pytest.mark.parametrize("metric", METRICS, ids=str)
@pytest.mark.usefixtures("needs_rank_eval")
def test_it_equals_the_engines_wherever_that_is_right(client, cluster, shop, judged, metric):
    body = judged | {"metric": metric}
    theirs = approximately(cluster.request("POST", f"/{shop}/_rank_eval", body))
    assert approximately(client.rank_eval(index=shop, body=body | {"preset": "rank_eval"}).body) == theirs

    ours = approximately(client.rank_eval(index=shop, body=body).body)
    [options] = metric.values()
    full = [id for id, own in theirs["details"].items() if len(own["hits"]) == options.get("k", 10)]
    assert len(full) > 20
    assert [ours["details"][id] for id in full] == [theirs["details"][id] for id in full]


@pytest.mark.usefixtures("needs_rank_eval")
def test_the_ideal_is_cut_at_k_and_not_at_the_hits_returned(client, cluster, shop):
    body = {"requests": [rated(shop, {f"TE0{n}": 3 for n in range(1, 6)})], "metric": METRICS[5]}
    assert cluster.request("POST", f"/{shop}/_rank_eval", body)["metric_score"] == 1
    right = 1 / sum(1 / log2(rank + 1) for rank in range(1, 6))
    assert client.rank_eval(index=shop, **body)["metric_score"] == pytest.approx(right)


def test_several_metrics_take_one_search_each_query(client, gateway, shop):
    in_order = {"query": {"ids": {"values": ["TE01", "TE02", "TE03"]}}, "sort": ["_doc"]}
    order = [hit["_id"] for hit in client.search(index=shop, **in_order)["hits"]["hits"]]
    request = rated(shop, {order[0]: 1, order[2]: 1, "elsewhere": 1}, in_order)
    metric = [{"average_precision": {"k": 3}, "precision": {"k": 2}}, "R@1"]
    reply = client.rank_eval(index=shop, requests=[request], metric=metric)
    assert reply["metric_scores"] == pytest.approx({"AP@3": (1 + 2 / 3) / 3, "P@2": 1 / 2, "R@1": 1 / 3})
    assert reply["metric_score"] == reply["metric_scores"]["AP@3"]
    assert reply["details"]["q"]["metric_details"].keys() == {"average_precision", "precision"}
    assert [len(sent.searches) for sent in gateway.sent_to("_msearch")] == [1]


def test_a_metric_of_judged_hits_closes_the_gaps_from_below_its_cutoff(client, shop):
    in_order = {"query": {"ids": {"values": ["TE01", "TE02", "TE03"]}}, "sort": ["_doc"]}
    last = client.search(index=shop, **in_order)["hits"]["hits"][-1]["_id"]
    metric = ["P(judged_only=true)@1", "P@1", {"precision": {"k": 1, "ignore_unlabeled": True}}]
    body = {"requests": [rated(shop, {last: 1}, in_order)], "metric": metric}
    assert list(client.rank_eval(index=shop, **body)["metric_scores"].values()) == [1, 0, 0]
    assert client.rank_eval(index=shop, body=body | {"preset": "rank_eval"})["metric_score"] == 0


@pytest.mark.usefixtures("needs_rank_eval")
def test_ratings_match_through_an_alias(client, cluster, alias):
    name = alias()
    body = {"requests": [rated(name, {"TE01": 1})], "metric": {"recall": {}}}
    assert cluster.request("POST", f"/{name}/_rank_eval", body)["metric_score"] == 0
    assert client.rank_eval(index=name, **body)["metric_score"] == 1


def test_a_rating_stays_with_its_index_and_says_so(client, shop, make_index):
    other = make_index({"TE01": {"title": "another thing"}})
    request, metric = rated(shop, {"TE01": 1}), {"precision": {"k": 2}}
    both = client.rank_eval(index=f"{shop},{other}", requests=[request], metric=metric)
    assert both["details"]["q"]["unrated_docs"] == [{"_index": other, "_id": "TE01"}]
    moved = client.rank_eval(index=other, requests=[request], metric=metric)
    assert moved["metric_score"] == 0
    assert "leave _index out" in moved["warnings"][0]
    del request["ratings"][0]["_index"]
    assert client.rank_eval(index=other, requests=[request], metric=metric)["metric_score"] == 0.5


@pytest.mark.parametrize("bad", [{"sort": ["no_such_field"]}, {"query": {"nope": {}}}])
def test_a_failed_query_leaves_no_mean(client, shop, bad):
    body = {"requests": [rated(shop, {"TE01": 1}), rated(shop, {}, bad, "bad")], "metric": {"recall": {}}}
    reply = client.rank_eval(index=shop, **body)
    assert (reply["metric_score"], reply["details"]["q"]["metric_score"]) == (None, 1)
    assert reply["failures"]["bad"]["error"]["root_cause"]
    assert client.rank_eval(index=shop, body=body | {"preset": "rank_eval"})["metric_score"] == 1


def test_options_in_the_url_apply(client, shop):
    body = {"requests": [rated(shop, {"TE01": 1})], "metric": {"recall": {}}, "index": f"{shop},absent"}
    assert "q" in client.rank_eval(**body)["failures"]
    assert client.rank_eval(**body, ignore_unavailable=True)["metric_score"] == 1


@pytest.mark.usefixtures("needs_mustache")
def test_a_stored_template_is_rendered_by_the_engine(client, cluster, shop, judged):
    body = judged | {"requests": judged["requests"][:4], "metric": METRICS[5]}
    cluster.request("PUT", f"/_scripts/{shop}", {"script": {"lang": "mustache", "source": SEARCH}})
    stored = client.rank_eval(index=shop, body=body | {"templates": [{"id": "t", "template": {"id": shop}}]})
    cluster.request("DELETE", f"/_scripts/{shop}")
    assert stored.body == client.rank_eval(index=shop, body=body).body
    assert stored["metric_score"] > 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"metric": {"ndcg": {}}}, "did you mean 'dcg'"),
        ({"metric": {"dcg": {"k": 0}}}, ">= 1"),
        ({"metric": {"dcg": {"k": 10**6}}}, "lower k"),
        ({"metric": "AP"}, "no cutoff"),
        ({"metric": {}}, "is empty"),
        ({"requests": [rated("i", {})] * 2}, "2 requests have the id"),
        ({"requests": [rated("i", {}, id=str(n)) for n in range(101)]}, "max_batch"),
        ({"requests": [{"id": "q", "template_id": "t", "ratings": []}]}, "no template 't'"),
        ({"requests": [rated("i", {}) | {"ratings": [{"_id": "a", "rating": 1}] * 2}]}, "twice"),
    ],
)
def test_a_bad_request_is_refused(client, shop, change, words):
    with pytest.raises(ApiError) as raised:
        client.rank_eval(index=shop, body={"requests": [rated(shop, {})], "metric": {"dcg": {}}} | change)
    assert raised.value.status_code == 400
    assert words in raised.value.body["error"]["reason"]
