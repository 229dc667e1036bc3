"""An index that changes during a run gives the ids of one state of it, or exit 2."""

import json
import random
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event, Lock
from uuid import uuid4

import pytest

from sidecar.cluster import loading
from sidecar.cluster.pinning import id_table, point_in_time
from sidecar.cluster.transport import throttle
from sidecar.errors import ClusterError
from sidecar.systems import runner
from tests.proxy import Reply, serving

TOPICS = 12
QUERIES = [f"topic{number}" for number in range(TOPICS)]


class Shop:
    """An alias over an index. A document's id says which topic it is about, so a wrong id shows."""

    def __init__(self, cluster, shards):
        self.cluster, self.shards = cluster, shards
        self.alias = f"sidecar-test-{uuid4().hex[:12]}"
        self.main, self.other, self.empty = (f"{self.alias}-{name}" for name in ("main", "other", "empty"))
        self.numbers = count()
        self.fill(self.other, ["other"])
        self.fill(self.empty, [])
        self.rebuild()

    def fill(self, index, kinds, order=1):
        with suppress(ClusterError):
            loading.delete_index(self.cluster, index)
        settings = {"number_of_shards": self.shards, "number_of_replicas": 0}
        mappings = {"properties": {"text": {"type": "text"}}}
        loading.create_index(self.cluster, index, {"settings": settings, "mappings": mappings})
        documents = [(f"{topic}-{kind}", {"text": topic}) for kind in kinds for topic in QUERIES]
        # Both ends stay as they are, so only the middle tells a rebuilt index from the old one.
        documents[2:-2] = documents[2:-2][::order]
        list(loading.write_documents(self.cluster, index, documents))
        loading.refresh_index(self.cluster, index)

    def point(self, *indices):
        actions = [{"add": {"index": index, "alias": self.alias}} for index in indices]
        unused = {self.main, self.other, self.empty} - set(indices)
        self.cluster.request("POST", "/_aliases", {"actions": actions})
        for index in unused:
            with suppress(ClusterError):
                self.cluster.request("DELETE", f"/{index}/_alias/{self.alias}")

    def rebuild(self):
        self.fill(self.main, ["a", "b", "c"], order=(-1) ** next(self.numbers))
        self.point(self.main)

    def write(self):
        for topic in QUERIES[::3]:
            for kind in (f"new{next(self.numbers) % 4}", "a"):
                self.cluster.request("PUT", f"/{self.main}/_doc/{topic}-{kind}", {"text": topic})
        loading.refresh_index(self.cluster, self.main)

    def delete(self):
        query = {"ids": {"values": [f"{topic}-c" for topic in QUERIES]}}
        for hit in self.cluster.request("POST", f"/{self.main}/_search", {"query": query})["hits"]["hits"]:
            self.cluster.request("DELETE", f"/{self.main}/_doc/{hit['_id']}")
        loading.refresh_index(self.cluster, self.main)

    def changes(self, name):
        """The steps of a change, which happen before successive batches."""
        return {
            "rebuild": [self.rebuild],
            "swap and back": [lambda: self.point(self.other), lambda: self.point(self.main)],
            "empty and back": [lambda: self.point(self.empty), lambda: self.point(self.main)],
            "growth": [lambda: self.point(self.main, self.other)],
            "writes": [self.write, self.write],
            "deletes": [self.delete],
        }[name]


CHANGES = ["rebuild", "swap and back", "empty and back", "growth", "writes", "deletes"]
HARMLESS = ("writes", "deletes")


@pytest.fixture(scope="module")
def shops(cluster):
    made = {shards: Shop(cluster, shards) for shards in (1, 3)}
    yield made
    for shop in made.values():
        for index in (shop.main, shop.other, shop.empty):
            loading.delete_index(cluster, index)


@pytest.fixture
def disturbed(cli, configure, write, engine_url, shops, monkeypatch):
    """Runs a command while the index changes, and returns its outcome and the rankings that it saved."""
    monkeypatch.setattr(id_table, "FEWEST_HITS", 1)
    monkeypatch.setattr(runner, "QUERIES_PER_TURN", 6)
    monkeypatch.setattr(throttle, "BACK_OFF", lambda state: 0)
    monkeypatch.setattr(throttle.Throttle, "batch_size", lambda self, largest: 3)

    def run(command, change, *, shards, moment, allow_point_in_time):
        shop, lock, batches = shops[shards], Lock(), count()
        steps = dict(enumerate(shop.changes(change), moment))

        def answer(request):
            if not allow_point_in_time and ("_pit" in request.target or "point_in_time" in request.target):
                return Reply(403, {"error": {"type": "security_exception", "reason": "no"}})
            with lock:
                if any("multi_match" in search.get("query", ()) for search in request.searches):
                    steps.pop(next(batches), lambda: None)()
                return request.forward(engine_url)

        folder = Path(uuid4().hex)
        with serving(answer) as url:
            configure('fields = ["text"]\n[systems.t]\nextends = "s"', index=shop.alias, url=url)
            write("judgments.csv", "query,docid,rating\n" + "".join(f"{q},{q}-a,1\n" for q in QUERIES))
            outcome = cli(*command.split(), "--save-runs", folder)
        shop.point(shop.main)
        lines = [line for file in folder.glob("*") for line in file.read_text().splitlines()[1:]]
        return outcome, [json.loads(line) for line in lines]

    return run


def assert_right(rankings):
    assert len(rankings) >= TOPICS
    for ranking in rankings:
        topics, kinds = zip(*(doc_id.split("-") for doc_id in ranking["doc_ids"]), strict=True)
        assert set(topics) == {ranking["query_id"]}
        assert {"a", "b"} <= set(kinds)
        assert "other" not in kinds


@pytest.mark.parametrize("allow_point_in_time", [True, False], ids=["point in time", "by name"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_during_a_run(disturbed, change, allow_point_in_time):
    outcome, rankings = disturbed(
        "evaluate s", change, shards=1, moment=1, allow_point_in_time=allow_point_in_time
    )
    if change in HARMLESS or (allow_point_in_time and "back" in change):
        assert outcome.code == 0, outcome.err
        assert_right(rankings)
    else:
        outcome.assert_refused()
        assert not rankings


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(100), marks=pytest.mark.slow)], ids=len)
def test_changes_at_random_moments_give_the_right_ids_or_exit_2(disturbed, seeds):
    refused = Counter()
    for seed in seeds:
        chance = random.Random(seed)
        command, change = chance.choice(["evaluate s", "gate s t --min-queries 1"]), chance.choice(CHANGES)
        outcome, rankings = disturbed(
            command,
            change,
            shards=chance.choice([1, 3]),
            moment=chance.randrange(8 if "gate" in command else 4),
            allow_point_in_time=chance.random() < 0.5,
        )
        refused[outcome.code == 2] += 1
        if outcome.code == 2:
            assert change not in HARMLESS, (seed, outcome.err)
            outcome.assert_refused()
        else:
            assert_right(rankings)
    assert refused[True] and refused[False]


def test_both_sides_see_the_same_data_while_it_is_written(disturbed):
    _, rankings = disturbed("gate s t", "writes", shards=3, moment=2, allow_point_in_time=True)
    by_query = Counter((ranking["query_id"], *ranking["doc_ids"]) for ranking in rankings)
    assert set(by_query.values()) == {2}


def test_a_point_in_time_is_renewed_and_closed_even_after_a_failure(cli, configure, engine_url, monkeypatch):
    monkeypatch.setattr(point_in_time, "RENEW_SECONDS", 0.01)
    renewed, closed = Event(), []

    def answer(request):
        if request.target == "/_search":
            renewed.set()
        if any("query" in search for search in request.searches):
            assert renewed.wait(30)
            return Reply(400, {"error": "refused"})
        reply = request.forward(engine_url)
        if request.method == "DELETE":
            closed.append(reply.status)
        return reply

    with serving(answer) as url:
        configure(url=url)
        cli("evaluate").assert_refused("refused")
    assert closed == [200]
