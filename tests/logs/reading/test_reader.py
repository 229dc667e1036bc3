import gzip
import json
from pathlib import Path

import pytest

from sidecar.errors import InputError
from sidecar.logs.reading.options import LogOptions
from sidecar.logs.reading.reader import LogReader
from tests.logs.simulation import page, pages_in, table_of

TABLE = table_of(page(1, "q", "123", "2", timestamp=100), page(2, "r", "45", "4", timestamp=200))


def read(*paths, **options):
    reader = LogReader(LogOptions(**options))
    for path in paths:
        reader.add_file(Path(path))
    return reader.finish().with_clean_queries()


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("l.csv", "write_csv"),
        ("l.jsonl", "write_ndjson"),
        ("l.parquet", "write_parquet"),
        ("l.xlsx", "write_excel"),
    ],
)
def test_tables_with_numeric_ids_and_true_or_false(name, method):
    getattr(TABLE.cast({"doc_id": float, "session_id": int, "clicked": bool}), method)(name)
    assert read(name).results.filter("clicked").select("doc_id", "rank").sort("rank").rows() == [
        ("4", 1),
        ("2", 2),
    ]


def test_a_search_may_span_files():
    rows = table_of(page(1, "q", "abcd", "d"))
    rows[:2].write_csv("first.csv")
    Path("second.jsonl.gz").write_bytes(gzip.compress(rows[2:].write_ndjson().encode()))
    assert pages_in(read("first.csv", "second.jsonl.gz")) == [("q", "abcD")]


def test_what_is_skipped_is_counted_by_reason(write):
    rows = [
        "1,q,a,1,no,",
        "1,q,b,2,YES,x",
        ",q,a,1,0,",
        "2,,a,1,0,",
        "1,q,,3,0,",
        "1,q,d,?,0,",
        "1,q,e,5,maybe,",
    ]
    log = read(write("l.csv", "\n".join(["Session ID,Query,Doc ID,Position,Clicked,Timestamp", *rows])))
    assert pages_in(log) == [("q", "aB")]
    reasons = ["session id", "query text", "document id", "position", "neither yes nor no", "times"]
    assert [[n for reason, n in log.skipped.items() if word in reason] for word in reasons] == [[1]] * 6


def test_a_conversion_is_also_a_click(write):
    log = read(write("l.csv", "session_id,query,doc_id,position,clicked,purchased\n1,q,a,1,0,0\n1,q,b,2,0,1"))
    assert log.results.select("clicked", "converted").rows() == [(False, False), (True, True)]


def test_unusual_columns_are_named(write):
    path = write("l.csv", "visit,query,hit,position,clicked\n1,q,a,1,0\n1,q,b,2,1")
    with pytest.raises(InputError, match=r"no doc_id column: add doc_id=NAME to `logs.columns`"):
        read(path)
    assert pages_in(read(path, columns={"doc_id": "hit", "session_id": "visit"})) == [("q", "aB")]


def test_results_that_were_passed_over_need_a_position():
    TABLE.drop("position").write_csv("l.csv")
    with pytest.raises(InputError, match="no position column"):
        read("l.csv")


def test_a_list_of_queries_is_a_log_of_searches(write):
    assert pages_in(read(write("l.txt", "red shoes\nhats\nred shoes\n"))) == [
        ("hats", ""),
        *[("red shoes", "")] * 2,
    ]


def query(id, text, hits=None, time=100, **others):
    record = {"query_id": id, "user_query": text, "client_id": "c", "timestamp": time, **others}
    return record if hits is None else record | {"query_response_hit_ids": list(hits)}


def event(action, id, doc, ordinal=None, time=101, **others):
    attributes = {"object": {"object_id": doc}, "position": {"ordinal": ordinal}}
    return {
        "action_name": action,
        "query_id": id,
        "timestamp": time,
        "event_attributes": attributes,
        **others,
    }


@pytest.fixture
def read_ubi(write):
    def read_records(*records, **options):
        lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
        return read(write("ubi.ndjson", "\n".join(lines)), **options)

    return read_records


def test_ubi_events_in_any_order_among_lines_that_are_not_records(read_ubi):
    log = read_ubi(
        {"index": {"_index": "ubi_events"}},
        event("click", "1", "b", time="1970-01-01T00:01:45Z"),
        event("click", "1", "b", time=103),
        event("page_exit", "1", "a"),
        event("click", "lost", "a"),
        event("click", None, "a"),
        {"action_name": "click", "query_id": "1", "event_attributes": None},
        '{"action_name": "cli',
        query("1", "q", "abc"),
    )
    assert pages_in(log) == [("q", "aBc")]
    assert log.searches.select("first_click_rank", "seconds_to_click").row(0) == (2, 3)
    assert list(log.skipped.values()) == [1] * 6


def test_ubi_requests_for_facets_do_not_make_a_search_empty(read_ubi):
    log = read_ubi(
        query("1", "q", ""), query("1", "q", [7, 8]), query("2", "none", ""), event("click", "1", 8)
    )
    assert log.searches.sort("query").select("shown", "first_click_rank").rows() == [(0, None), (2, 2)]


def test_ubi_impressions_say_what_was_seen_and_applications_count_from_where_they_like(read_ubi):
    def shown(id, first, application):
        return [
            event("impression", id, doc, first + n, application=application) for n, doc in enumerate("ab")
        ]

    log = read_ubi(query("1", "q", "abcde"), query("2", "r"), *shown("1", 0, "app"), *shown("2", 1, "web"))
    assert pages_in(log) == [("q", "ab"), ("r", "ab")]
    assert log.results["rank"].to_list() == [1, 2, 1, 2]


def test_ubi_an_event_belongs_to_the_last_query_under_its_id(read_ubi):
    log = read_ubi(
        query("1", "cas", "ab"), query("1", "case", "xy", time=110), event("click", "1", "y", time=111)
    )
    assert pages_in(log) == [("cas", "ab"), ("case", "xY")]


def test_ubi_a_response_in_other_ids_than_the_clicks_is_not_what_was_shown(read_ubi):
    log = read_ubi(query("1", "q", "ab"), event("click", "1", "sku", 2))
    assert pages_in(log) == [("q", "SKU")]
    assert log.searches.select("shown", "first_click_rank").row(0) == (None, 2)


def test_ubi_actions_are_configurable_and_events_may_carry_the_query(read_ubi):
    records = event("tap", "1", "a", 1, user_query="q"), event("order", "1", "b", 2)
    log = read_ubi(*records, click_actions=("tap",), conversion_actions=("order",))
    assert log.results.select("doc_id", "clicked", "converted").rows() == [
        ("a", True, False),
        ("b", True, True),
    ]


def test_ubi_queries_and_events_in_files_of_their_own(write):
    queries = write("queries.json", json.dumps([query("1", "q", "ab")], indent=2))
    assert pages_in(read(write("events.jsonl", event("click", "1", "a")), queries)) == [("q", "Ab")]


def test_files_of_one_length_without_sessions_keep_their_own_searches(write):
    monday = write("monday.csv", "query,doc_id,position\nkettle,k,1\nmug,m,1\n")
    tuesday = write("tuesday.csv", "query,doc_id,position\nshoes,s,2\nhat,h,1\n")
    assert pages_in(read(monday, tuesday)) == [("hat", "H"), ("kettle", "K"), ("mug", "M"), ("shoes", "S")]
