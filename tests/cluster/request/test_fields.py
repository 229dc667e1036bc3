import pytest

from sidecar.cluster.request.fields import fields_in, missing_fields
from sidecar.cluster.search import Target

FILTER = {"term": {"b": 1}}


@pytest.mark.parametrize(
    ("request_", "fields"),
    [
        ({"query": {"multi_match": {"query": "x", "fields": ["a^2", "b", "c*"]}}}, "a b"),
        ({"query": {"query_string": {"query": "x", "default_field": "a"}}}, "a"),
        ({"query": {"term": {"range": {"value": 1, "boost": 2}}}}, "range"),
        ({"query": {"match": {"field": {"query": "x"}}}}, "field"),
        ({"query": {"terms": {"a": {"index": "other", "id": "1", "path": "b"}, "boost": 2}}}, "a"),
        (
            {
                "query": {
                    "nested": {"path": "a", "query": {"regexp": {"a.b": "x"}}, "inner_hits": {"sort": "c"}}
                }
            },
            "a.b",
        ),
        ({"query": {"nested": {"path": "a", "query": FILTER, "ignore_unmapped": True}}}, ""),
        ({"query": {"geo_distance": {"distance": "1km", "a": [0, 0], "ignore_unmapped": False}}}, "a"),
        ({"query": {"intervals": {"a": {"match": {"query": "x", "max_gaps": 1}}}}}, "a"),
        ({"query": {"more_like_this": {"fields": ["a"], "like": [{"doc": FILTER}]}}}, "a"),
        ({"query": {"script_score": {"query": FILTER, "script": {"params": {"range": {"c": 1}}}}}}, "b"),
        ({"query": {"function_score": {"functions": [{"gauss": {"a": {}}, "filter": FILTER}]}}}, "a b"),
        ({"query": {"function_score": {"field_value_factor": {"field": "a", "missing": 1}}}}, "a"),
        ({"knn": {"field": "a", "query_vector": [1], "k": 1, "filter": FILTER}}, "a b"),
        ({"query": {"knn": {"a": {"vector": [1], "k": 1, "filter": FILTER}}}}, "a b"),
        ({"retriever": {"linear": {"retrievers": [{"retriever": {"standard": {"query": FILTER}}}]}}}, "b"),
        ({"sort": ["a", {"b": "desc"}, {"c": {"unmapped_type": "long"}}, {"_script": {"type": "x"}}]}, "a b"),
        ({"sort": {"_geo_distance": {"a": [0, 0], "order": "asc", "unit": "km"}}}, "a"),
        ({"collapse": {"field": "a"}, "rescore": {"query": {"rescore_query": FILTER}}}, "a b"),
        ({"runtime_mappings": {"a": {}, "b": {}}, "post_filter": FILTER, "sort": "a.part"}, ""),
        ({"aggs": {"x": {"terms": {"field": "a"}}}, "suggest": {"x": {"term": {"field": "a"}}}}, ""),
    ],
)
def test_the_fields_of_a_request(request_, fields):
    assert fields_in(request_) == set(fields.split())


def test_only_what_no_mapping_has_is_missing(cluster, make_index):
    is_opensearch = cluster.request("GET", "/")["version"].get("distribution") == "opensearch"
    properties = {
        "title": {"type": "text", "fields": {"raw": {"type": "keyword"}}},
        "name": {"type": "alias", "path": "title"},
        "offers": {"type": "nested", "properties": {"price": {"type": "long"}}},
        "maker": {"properties": {"city": {"type": "keyword"}}},
        "labels": {"type": "flat_object" if is_opensearch else "flattened"},
    }
    target = Target(cluster, make_index({"1": {"title": "x"}}, {"mappings": {"properties": properties}}))
    present = ["title.raw", "name", "offers", "offers.price", "maker", "labels.any.key", "_id", "_score"]
    absent = ["brnd", "maker.town", "offers.cost", "title.keyword"]
    assert missing_fields(target, [*present, *absent]) == absent
