"""Request shapes that the local engine cannot run."""

import pytest

from sidecar.cluster.request.bodies import plan

MATCH = {"match": {"text": "lamp"}}
STANDARD = {"standard": {"query": MATCH}}
KNN = {"field": "vector", "query_vector": [1, 0]}


@pytest.mark.parametrize(
    ("request_", "depth", "sizes", "noted"),
    [
        ({"query": MATCH, "size": 24}, 100, [100], False),
        ({"retriever": STANDARD}, 100, [100], False),
        ({"retriever": {"rrf": {"retrievers": [STANDARD], "rank_window_size": 50}}}, 100, [50], True),
        ({"retriever": {"rrf": {"retrievers": [STANDARD], "rank_window_size": 500}}}, 100, [100], False),
        ({"retriever": {"rrf": {"retrievers": [STANDARD]}}, "size": 5}, 10, [10], False),
        ({"retriever": {"linear": {"retrievers": [{"retriever": STANDARD}]}}}, 100, [10], True),
        (
            {"retriever": {"rescorer": {"retriever": STANDARD, "rescore": {"window_size": 30}}}},
            100,
            [30],
            True,
        ),
        (
            {"retriever": {"rescorer": {"rescore": [{"window_size": 200}, {"window_size": 60}]}}},
            100,
            [60],
            True,
        ),
        ({"query": MATCH, "rescore": {"window_size": 50, "learning_to_rank": {}}}, 100, [50], True),
        ({"query": {"semantic": {"field": "body", "query": "lamp"}}}, 100, [10, 100], True),
        ({"query": {"knn": {"vector": {"vector": [1, 0], "k": 5}}}}, 100, [100], False),
        ({"query": MATCH, "rank": {"rrf": {"window_size": 40}}}, 100, [40], True),
        ({"query": MATCH, "knn": KNN | {"k": 20}}, 100, [100], False),
        ({"query": MATCH, "knn": [KNN]}, 100, [10, 100], True),
        ({"query": {"hybrid": {"queries": [MATCH]}}, "size": "20"}, 100, [20, 100], True),
        ({"query": {"hybrid": {"queries": [MATCH]}}, "size": 20}, 10, [20], False),
        ({"query": MATCH, "rescore": {"window_size": 100}}, 100, [100], False),
    ],
)
def test_sizes_respect_windows(request_, depth, sizes, noted):
    planned = plan(request_, depth, {})
    assert [body["size"] for body in planned.bodies] == sizes
    assert bool(planned.note) == noted


def test_only_what_cannot_change_the_ranking_is_dropped():
    ranking = {"query": MATCH, "knn": KNN | {"k": 5}, "min_score": 1, "indices_boost": [], "sort": ["price"]}
    [body] = plan(ranking | {"aggs": {}, "highlight": {}, "fields": ["a"]}, 10, {"_source": False}).bodies
    assert body == ranking | {"size": 10, "_source": False, "track_total_hits": False}


def test_a_pipeline_keeps_the_fields_it_may_rerank_by():
    request = {"query": MATCH, "search_pipeline": "rerank", "docvalue_fields": ["sku", "price"]}
    [body] = plan(request, 10, {"stored_fields": "_none_", "docvalue_fields": ["sku"]}).bodies
    assert (body["_source"], body["docvalue_fields"], "stored_fields" in body) == (
        True,
        ["sku", "price"],
        False,
    )


def test_a_deeper_search_asks_for_no_more_neighbours_than_candidates():
    page, deeper = plan({"knn": KNN | {"num_candidates": 50}}, 100, {}).bodies
    assert ("k" in page["knn"], deeper["knn"][0]["k"]) == (False, 50)
