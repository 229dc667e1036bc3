"""Feedback never returns, or takes terms from, a document that a request or an alias excludes."""

import json
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.cluster.catalogue import Catalogue
from sidecar.cluster.search import Target
from sidecar.errors import SettingsError
from sidecar.feedback.cache import VectorCache
from sidecar.feedback.expander import Expander, FeedbackRequest
from sidecar.feedback.methods.table import METHODS
from sidecar.feedback.settings import Feedback
from sidecar.model import Mark, Query
from sidecar.systems.feedback import FeedbackStage
from sidecar.systems.settings import SystemSettings
from sidecar.systems.templates.template import Requests

WORDS = [f"word{at}" for at in range(12)]
COLOURS = ["red", "green", "blue"]
RANDOM = Random(0)
# Each document has a word of its own, which gives away any term taken from it.
DOCUMENTS = {
    f"d{at}": {
        "title": RANDOM.choice(WORDS),
        "text": " ".join([*RANDOM.sample(WORDS, 4), f"d{at}"]),
        "colour": RANDOM.choice(COLOURS),
        "groups": " ".join(RANDOM.sample(WORDS, 6)),
        "team": RANDOM.sample(WORDS, 6),
        "grants": [{"to": word} for word in RANDOM.sample(WORDS, 6)],
        "price": RANDOM.randrange(100),
        "tenant": at % 2,
    }
    for at in range(80)
}


@pytest.fixture(scope="module")
def alias(make_index, cluster):
    properties = {"team": {"type": "keyword"}, "grants": {"type": "nested"}}
    settings = {"number_of_shards": 2, "number_of_replicas": 0}
    index = make_index(DOCUMENTS, {"settings": settings, "mappings": {"properties": properties}})
    cluster.request("PUT", f"/{index}/_alias/{index}-tenant", {"filter": {"term": {"tenant": 0}}})
    return f"{index}-tenant"


def having(condition):
    return {doc_id for doc_id, document in DOCUMENTS.items() if condition(document)}


def restrictions(word):
    """Clauses, each with the documents that it matches. `word` is often what the user typed."""
    grant = {"nested": {"path": "grants", "query": {"match": {"grants.to": word}}, "inner_hits": {}}}
    return [
        ({"match": {"groups": word}}, having(lambda d: word in d["groups"].split())),
        ({"match": {"team": word}}, having(lambda d: word in d["team"])),
        ({"term": {"team": word}}, having(lambda d: word in d["team"])),
        ({"match": {"text": word}}, having(lambda d: word in d["text"].split())),
        (grant, having(lambda d: {"to": word} in d["grants"])),
        ({"match": {"colour": "red"}}, having(lambda d: d["colour"] == "red")),
        ({"range": {"price": {"lt": 60}}}, having(lambda d: d["price"] < 60)),
    ]


TEXT = "{{query}}"
CLAUSES = [
    lambda name: {"match": {"text": {"query": TEXT, **name}}},
    lambda name: {"match": {"text": {"query": TEXT, "operator": "and", "boost": 30, **name}}},
    lambda name: {"multi_match": {"query": TEXT, "fields": ["title^3", "text"], **name}},
    lambda name: {"dis_max": {"queries": [{"match": {"title": TEXT}}, {"match": {"text": TEXT}}], **name}},
    lambda name: {"simple_query_string": {"query": TEXT, "fields": ["text"], **name}},
    lambda name: {"prefix": {"text": TEXT}},
]
KEEPING = [
    lambda query, other: {"bool": {"must": query, "filter": other}},
    lambda query, other: {"bool": {"must": [other, query]}},
    lambda query, other: {"bool": {"should": [query], "filter": [other], "minimum_should_match": 1}},
    lambda query, other: {"bool": {"should": [query, other], "minimum_should_match": 2}},
]
EXCLUDING = [lambda query, other: {"bool": {"must": [query], "must_not": other}}]
SCORING = [
    lambda query, other: {"function_score": {"query": query, "functions": [{"filter": other, "weight": 3}]}},
    lambda query, other: {"boosting": {"positive": query, "negative": other, "negative_boost": 0.2}},
    lambda query, other: {"bool": {"must": query, "should": other}},
]


@st.composite
def restricted_requests(draw):
    """A template, its text, the documents that its restrictions allow, and who sends it."""
    caller = draw(st.sampled_from(["template", "named", "unnamed"]))
    words = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=2))
    values = draw(st.sampled_from([words[0], words[0], WORDS[0]]))
    unused = draw(st.permutations(restrictions(values)))
    query = draw(st.sampled_from(CLAUSES))({"_name": "feedback"} if caller == "named" else {})
    allowed = having(lambda document: document["tenant"] == 0)
    for wrap in draw(st.lists(st.sampled_from(KEEPING + EXCLUDING + SCORING), min_size=1, max_size=3)):
        other, matching = unused.pop()
        query = wrap(query, other)
        if wrap not in SCORING:
            allowed = allowed & matching if wrap in KEEPING else allowed - matching
    request = {"query": query, "size": len(DOCUMENTS)}
    if draw(st.booleans()):
        request["post_filter"], matching = unused.pop()
        allowed &= matching
    threshold = draw(st.sampled_from([None, None, None, None, "request", "function_score"]))
    if threshold == "request":
        request["min_score"] = 1.5
    elif threshold:
        request["query"] = {"function_score": {"query": query, "min_score": 1.5}}
    return json.dumps(request), " ".join(words), allowed, caller


MARKS = st.lists(
    st.builds(Mark, st.sampled_from(list(DOCUMENTS)), st.integers(0, 3)), min_size=5, max_size=20
)


def test_restrictions_hold(cluster, alias):
    target, cache, seen = Target(cluster, alias), VectorCache(), Counter()

    def found(request):
        only_ids = {"_source": "false", "filter_path": "hits.total,hits.hits._id"}
        hits = cluster.request("POST", f"/{alias}/_search", request, only_ids)["hits"]
        return {hit["_id"] for hit in hits.get("hits", [])}

    @settings(max_examples=200)
    @given(
        restricted_requests(),
        st.just([]) | MARKS,
        st.sampled_from(list(METHODS)),
        st.sampled_from(["widen", "auto"]),
        st.sampled_from([("title", "text"), ("text", "groups", "team"), ()]),
    )
    def check(generated, marks, method, mode, fields):
        template, text, allowed, caller = generated
        request = json.loads(template.replace(TEXT, text))
        feedback = Feedback("marks" if marks else "top", fields, method, mode=mode)
        try:
            if caller == "template":
                requests = Requests("s", SystemSettings(index=alias, template_source=template), cluster)
                stage = FeedbackStage("s", feedback, Catalogue(target), requests, cache)
                expanded = stage.expand(Query("q", text), marks)
            else:
                expanded = Expander(target, feedback, cache).expand(FeedbackRequest(request, text, marks))
        except SettingsError:
            assert "prefix" in template
            return
        before = found(request)
        after = before if expanded.request == request else found(expanded.request)
        assert before <= after <= allowed
        if caller == "unnamed" or "prefix" in template or "min_score" in template:
            allowed = before
            assert expanded.mode != "widen"
        if expanded.mode != "widen":
            assert after == before
        assert {term.text for term in expanded.terms} & DOCUMENTS.keys() <= allowed
        assert set(expanded.ignored) == {mark.doc_id for mark in marks} - allowed
        seen[caller, expanded.mode] += 1
        seen["more hits"] += after > before

    check()
    assert seen["more hits"] >= 10
    assert all(seen[caller, "reorder"] >= 5 for caller in ("template", "named", "unnamed")), seen
