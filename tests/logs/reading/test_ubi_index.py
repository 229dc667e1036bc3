import json

import pytest

from sidecar.logs.reading import ubi_index as ubi
from tests.proxy import Reply, serving


@pytest.fixture
def spec():
    """The part of the API specification in the test data leaves out scrolling."""


@pytest.fixture(scope="module")
def ubi_index(make_index):
    records = {
        str(n): {"query_id": str(n), "user_query": "q", "timestamp": f"2026-01-0{n}"} for n in range(1, 8)
    }
    return make_index(records, {"mappings": {"properties": {"timestamp": {"type": "date"}}}})


def test_an_index_is_read_in_pages_within_the_window(cli, cluster, engine_url, ubi_index, monkeypatch):
    monkeypatch.setattr(ubi, "PAGE_SIZE", 2)
    report = cli(
        "clicks", "--index", ubi_index, "--url", engine_url, "--since=2026-01-03", "--format=json"
    ).json
    assert (report["usability"]["overall"]["searches"], report["skipped"]) == (5, {})
    assert (
        cluster.request("GET", f"/{ubi_index}/_stats/search")["_all"]["total"]["search"]["scroll_current"]
        == 0
    )


def test_a_lost_page_is_an_error_and_not_a_shorter_log(cli, engine_url, ubi_index, monkeypatch):
    monkeypatch.setattr(ubi, "PAGE_SIZE", 2)
    seen = []

    def lose_the_second_reply(request):
        seen.append(request.forward(engine_url))
        return Reply(502) if len(seen) == 2 else seen[-1]

    with serving(lose_the_second_reply) as url:
        cli("clicks", "--index", ubi_index, "--url", url).assert_refused("only 5 of the 7 records")


def test_a_window_without_records_is_refused(cli, engine_url, ubi_index):
    outcome = cli("clicks", "--index", ubi_index, "--url", engine_url, "--until=2020-01-01")
    outcome.assert_refused("no records", "time window")


def test_a_missing_index_is_named(cli, engine_url):
    cli("sample", "--index", "no-such-ubi", "--url", engine_url).assert_refused("no-such-ubi")


def test_pages_that_elasticsearch_7_marks_as_ended_early_are_read(cli, engine_url, ubi_index, monkeypatch):
    monkeypatch.setattr(ubi, "PAGE_SIZE", 2)

    def mark(request):
        reply = request.forward(engine_url)
        return Reply(reply.status, json.loads(reply.body) | {"terminated_early": True})

    with serving(mark) as url:
        report = cli("clicks", "--index", ubi_index, "--url", url, "--format=json").json
    assert report["usability"]["overall"]["searches"] == 7
