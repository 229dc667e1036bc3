"""Searching for the page, with a request like a shop's."""

import json
from pathlib import Path

import pytest

from sidecar.judgments.store import RatingStore
from sidecar.model import Mark, Query
from sidecar.project.project import Project
from sidecar.service.grades import Grades
from sidecar.service.marking.searcher import Searcher

MATCHING = {"bool": {"must": {"match": {"text": "{{query}}"}}, "filter": {"term": {"brand": "{{brand}}"}}}}
REQUEST = {"query": {"function_score": {"query": MATCHING, "weight": 2}}, "collapse": {"field": "id.keyword"}}


@pytest.fixture
def searcher(configure, write, make_index):
    documents = {
        "kettle": {"id": "kettle", "text": "a kettle for water", "brand": "acme"},
        "teapot": {"id": "teapot", "text": "water from the kettle", "brand": "brew"},
    }
    index = make_index(documents, {"settings": {"number_of_shards": 3}})
    configure(f"template_source = '{json.dumps(REQUEST)}'\nparams = {{ brand = 'acme' }}", index=index)
    queries = write("queries.jsonl", {"id": "7", "text": "kettle", "params": {"brand": "brew"}})
    project = Project.open(overrides={"queries": queries})
    return Searcher(project, Grades(project))


def test_a_known_query_brings_its_parameters_and_its_grades_only_if_asked(searcher):
    def search(judged):
        return searcher.search(
            "Kettle", searcher.system("s"), "marks", [Mark("teapot", 1)], 10, count=True, judged=judged
        )

    assert [(hit.id, hit.grade) for hit in search(judged=False).hits] == [("kettle", None)]
    found = search(judged=True)
    assert [(hit.id, hit.grade) for hit in found.hits] == [("teapot", 1)]
    assert ([hit.id for hit in found.ideal], found.total, found.params) == (
        ["kettle", "teapot"],
        1,
        {"brand": "brew"},
    )


def test_grades_are_found_by_a_querys_text_and_never_by_its_id(searcher):
    def ideal(text):
        found = searcher.search(text, searcher.system("s"), None, [], 10, count=False, judged=True)
        return [hit.id for hit in found.ideal]

    RatingStore(Path(".sidecar")).set("Ann", Query("from-a-sheet", "water"), "teapot", 2)
    assert (ideal("7"), ideal("Water")) == ([], ["teapot"])


def test_the_story_is_of_the_same_request(searcher):
    story = searcher.story("Kettle", searcher.system("s"))
    assert [result.doc_id for result in story.results] == ["teapot"]
    assert [(finding.doc_id, finding.cause) for finding in story.documents] == [("kettle", "filtered")]
