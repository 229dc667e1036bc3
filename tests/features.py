"""Fixtures that skip a test when the engine lacks a feature: `@pytest.mark.usefixtures("needs_mustache")`.

Each asks the engine once. Only its own words for a missing feature cause a skip; any other error fails.
"""

from uuid import uuid4

import httpx
import pytest

STANDARD = {"standard": {"query": {"match_all": {}}}}
NO_ENDPOINT = "no handler found"


def require(http, feature, path, body, *signs_of_absence):
    reply = http.post(path, json=body)
    if reply.is_success:
        return
    assert any(sign in reply.text for sign in signs_of_absence), reply.text
    pytest.skip(f"this engine lacks {feature}")


@pytest.fixture(scope="session")
def probe(engine_url):
    """A client whose paths start at an empty index."""
    index = f"{engine_url.rstrip('/')}/sidecar-test-{uuid4().hex[:12]}"
    with httpx.Client(base_url=index, trust_env=False, timeout=60) as http:
        http.put(index).raise_for_status()
        yield http
        http.delete(index)


@pytest.fixture(scope="session")
def needs_english(probe):
    require(probe, "the english analyser", "_analyze", {"analyzer": "english", "text": "a"}, "failed to find")


@pytest.fixture(scope="session")
def needs_mustache(probe):
    require(probe, "Mustache", "_search/template", {"source": "{}"}, NO_ENDPOINT)


@pytest.fixture(scope="session")
def needs_painless(probe):
    query = {"script_score": {"query": {"match_all": {}}, "script": {"source": "1"}}}
    require(probe, "Painless", "_search", {"query": query}, "script_lang not supported")


@pytest.fixture(scope="session")
def needs_rank_eval(probe):
    body = {"requests": [{"id": "q", "request": {}, "ratings": []}], "metric": {"dcg": {}}}
    require(probe, "_rank_eval", "_rank_eval", body, NO_ENDPOINT)


@pytest.fixture(scope="session")
def needs_rrf(probe):
    body = {"retriever": {"rrf": {"retrievers": [STANDARD, STANDARD]}}}
    signs = ("in [retriever]", "unknown retriever", "license is non-compliant")
    require(probe, "the rrf retriever", "_search", body, *signs)


@pytest.fixture(scope="session")
def needs_dense_vector(probe):
    body = {
        "properties": {"vector": {"type": "dense_vector", "dims": 2, "index": True, "similarity": "cosine"}}
    }
    require(probe, "kNN on dense_vector", "_mapping", body, "No handler for type", "unknown parameter")


@pytest.fixture(scope="session")
def needs_char_filters(probe):
    body = {"tokenizer": "standard", "char_filter": [{"type": "mapping", "mappings": ["a=>b"]}], "text": "a"}
    require(probe, "character filters", "_analyze", body, "failed to find")


@pytest.fixture(scope="session")
def needs_named_scores(probe):
    path = "_search?include_named_queries_score=true"
    require(probe, "scores of named queries", path, {}, "unrecognized parameter")


@pytest.fixture(scope="session")
def has_shard_doc(probe):
    """Outside a point in time every engine refuses this sort, but one that lacks it takes it for a field."""
    return "No mapping found" not in probe.post("_search", json={"sort": ["_shard_doc"]}).text
