"""Moving a query vector. The search for the marked documents has no kNN in it, so any engine answers."""

import json
from copy import deepcopy
from math import hypot

import numpy as np
import pytest

from sidecar.cluster.ids import IdReader
from sidecar.cluster.search import Target
from sidecar.errors import InputError, SettingsError
from sidecar.feedback.knn.moving import MarkedRequest, move_all, move_vectors, rocchio
from sidecar.model import Mark

QUERY = [0.5, 0.0, 0.0]
DOCUMENTS = {
    "open": {
        "sku": "O",
        "v": [0, 0.5, 0],
        "tenant": 1,
        "stock": 1,
        "parts": [{"v": [0, 0, -1]}, {"v": [0.3, 0.4, 0]}],
    },
    "secret": {"sku": "S", "v": [0, 0, 0.5], "tenant": 2, "stock": 0, "parts": [{"v": [0, 0, 0.5]}]},
    "bare": {"sku": "B", "tenant": 1, "stock": 1},
}
MARKS = [Mark("open", 1), Mark("secret", 1)]
# (1, 0, 0) + 0.75 * (0, 1, 0), at length 0.5.
TOWARD_OPEN = [0.4, 0.3, 0.0]
OURS = {"term": {"tenant": 1}}
KNN = {"field": "v", "query_vector": QUERY, "k": 5}
OPENSEARCH = {"vector": QUERY, "k": 5}
TEXT = {"match": {"sku": "tea"}}
RESTRICTED = {
    "own filter": {"knn": KNN | {"filter": OURS}},
    "in a list": {"knn": [KNN | {"filter": [OURS]}], "query": TEXT, "from": 10, "size": 1},
    "post_filter": {"knn": KNN, "post_filter": OURS},
    "query": {"query": {"knn": KNN | {"filter": OURS, "similarity": 0.99}}},
    "beside text": {"query": {"bool": {"should": [{"match_all": {}}, {"knn": KNN | {"filter": OURS}}]}}},
    "bool filter": {"query": {"bool": {"should": [TEXT, {"knn": KNN}], "filter": OURS}}},
    "bool must": {"query": {"bool": {"must": [{"knn": KNN}, OURS]}}},
    "must_not": {"query": {"bool": {"must": {"knn": KNN}, "must_not": {"term": {"tenant": 2}}}}},
    "min_score": {
        "min_score": 0.1,
        "query": {"function_score": {"query": {"knn": KNN}, "field_value_factor": {"field": "stock"}}},
    },
    "another knn": {"query": {"bool": {"must": [{"knn": KNN}, {"knn": KNN | {"filter": OURS}}]}}},
    "retriever": {"retriever": {"knn": KNN | {"filter": OURS}}},
    "standard": {"retriever": {"standard": {"query": {"knn": KNN}, "filter": OURS}}},
    "rrf": {
        "retriever": {"rrf": {"retrievers": [{"standard": {"query": TEXT}}, {"knn": KNN}], "filter": OURS}}
    },
    "linear": {
        "retriever": {"linear": {"retrievers": [{"retriever": {"knn": KNN}, "weight": 2}], "filter": OURS}}
    },
    "OpenSearch": {"query": {"knn": {"v": OPENSEARCH | {"filter": OURS}}}},
    "hybrid": {"query": {"hybrid": {"queries": [TEXT, {"knn": {"v": OPENSEARCH}}], "filter": OURS}}},
}


def with_vector(request, vector):
    return json.loads(json.dumps(request).replace(json.dumps(QUERY), json.dumps(vector)))


def rounded(request):
    return json.loads(json.dumps(request), parse_float=lambda number: round(float(number), 6))


@pytest.fixture(scope="module")
def target(make_index, cluster):
    parts = {"type": "nested", "properties": {"v": {"type": "float"}}}
    properties = {"sku": {"type": "keyword"}, "v": {"type": "float"}, "parts": parts}
    definition = {"settings": {"number_of_shards": 2}, "mappings": {"properties": properties}}
    return Target(cluster, make_index(DOCUMENTS, definition))


@pytest.mark.parametrize(
    ("documents", "grades", "direction"),
    [
        ([[0, 1]], [1], [1, 0.75]),
        ([[0, 1]], [0], [1, -0.3]),
        ([[0, 1], [0, -1]], [3, 1], [1, 0.375]),
        ([[0, 1], [1, 0], [0, 1]], [1, 0, -1], [0.85, 0.6]),
    ],
)
def test_rocchio_by_hand(documents, grades, direction):
    moved = rocchio(np.array([1.0, 0]), np.array(documents, float), np.array(grades, float))
    assert moved == pytest.approx(np.array(direction) / hypot(*direction))


def test_a_long_vector_changes_the_length_and_not_the_direction():
    moved = rocchio(np.array([1.0, 0]), np.array([[0, 8.0]]), np.array([1.0]))
    assert moved == pytest.approx([0.8 * 4, 0.6 * 4])


@pytest.mark.parametrize("name", RESTRICTED)
def test_only_the_vector_changes_and_an_excluded_document_does_not_move_it(target, name):
    request = with_vector(RESTRICTED[name], QUERY)
    untouched = deepcopy(request)
    moved = move_vectors(target, IdReader(), request, MARKS)
    assert rounded(moved.request) == with_vector(request, TOWARD_OPEN)
    assert moved.ignored == ["secret"]
    assert request == untouched


def test_the_filter_of_an_alias_holds(target, cluster):
    alias = f"{target.index}-ours"
    cluster.request("PUT", f"/{target.index}/_alias/{alias}", {"filter": OURS})
    marks = [Mark(sku, 1) for sku in ("O", "S", "B", "unknown")]
    moved = move_vectors(Target(cluster, alias), IdReader.choose(target, "sku"), {"knn": KNN}, marks)
    assert moved.request["knn"]["query_vector"] == pytest.approx(TOWARD_OPEN)
    assert moved.ignored == ["B", "S", "unknown"]


def test_the_nearest_passage_stands_for_its_document(target):
    request = {
        "query": {"nested": {"path": "parts", "query": {"knn": KNN | {"field": "parts.v", "filter": OURS}}}}
    }
    moved = move_vectors(target, IdReader(), request, MARKS)
    direction = np.array([1 + 0.75 * 0.6, 0.75 * 0.8, 0])
    vector = moved.request["query"]["nested"]["query"]["knn"]["query_vector"]
    assert vector == pytest.approx(0.5 * direction / np.linalg.norm(direction))


def test_a_name_chooses_the_clause_that_moves(target):
    request = with_vector({"knn": [KNN, KNN | {"_name": "feedback"}]}, QUERY)
    moved = rounded(move_vectors(target, IdReader(), request, MARKS[:1]).request)
    assert [clause["query_vector"] for clause in moved["knn"]] == [QUERY, TOWARD_OPEN]


@pytest.mark.parametrize(
    "request_body",
    [
        {"query": {"bool": {"must": TEXT, "filter": {"knn": KNN}}}},
        {"query": {"bool": {"must_not": {"knn": KNN}}}},
        {"query": TEXT, "rescore": {"query": {"rescore_query": {"knn": KNN}}}},
        {"knn": {"field": "v", "query_vector_builder": {"text_embedding": {"model_text": "tea"}}}},
        {"knn": KNN | {"query_vector": "0a0b0c"}},
        {"knn": [{}, 3]},
    ],
)
def test_other_vectors_stay(target, request_body):
    assert move_vectors(target, IdReader(), request_body, MARKS).request == request_body


def test_each_of_many_requests_has_its_own_marks(target):
    marks = [MARKS[:1], [], [Mark("bare", 1)]] * 40
    moved = move_all(target, IdReader(), (MarkedRequest({"knn": KNN}, some) for some in marks))
    assert [rounded(one.request)["knn"]["query_vector"] for one in moved] == [TOWARD_OPEN, QUERY, QUERY] * 40


def test_a_grade_must_be_finite(target):
    with pytest.raises(InputError, match="finite"):
        move_vectors(target, IdReader(), {"knn": KNN}, [Mark("open", float("inf"))])


@pytest.fixture(scope="module")
def typed(needs_dense_vector, make_index, cluster):
    field = {"type": "dense_vector", "dims": 2}
    properties = {
        "floats": field,
        "hidden": field,
        "bytes": field | {"element_type": "byte"},
        "bits": field | {"element_type": "bit", "dims": 16},
    }
    mappings = {"_source": {"excludes": ["hidden"]}, "properties": properties}
    return Target(cluster, make_index({"a": dict.fromkeys(properties, (0, 7))}, {"mappings": mappings}))


@pytest.mark.parametrize(
    ("field", "vector"), [("floats", [5.6, 4.2]), ("hidden", [5.6, 4.2]), ("bytes", [6, 4])]
)
def test_the_moved_vector_fits_its_field(typed, cluster, field, vector):
    moved = move_vectors(typed, IdReader(), {"knn": {"field": field, "query_vector": [7, 0]}}, [Mark("a", 1)])
    assert moved.request["knn"]["query_vector"] == pytest.approx(vector)
    assert cluster.request("POST", f"/{typed.index}/_search", moved.request)["hits"]["hits"]


def test_bits_are_refused(typed):
    with pytest.raises(SettingsError, match="holds bits"):
        move_vectors(typed, IdReader(), {"knn": {"field": "bits", "query_vector": [7, 0]}}, [Mark("a", 1)])
