"""Logs and tables of counts as analytics tools, plugins and spreadsheets write them."""

import json
from pathlib import Path

import pytest

COUNTS = "kettle,900\ntoaster,90\nmug,10\n"
COMMENTS = "# --------\n# Search terms\n# Account: Shop\n# --------\n#\n# All Users\n# Start date: 20260101\n"
HEADER = "session_id,query,doc_id,position,clicked\n"
OTHER_ROWS = "s1,kettle,k2,2,0\ns2,kettle,k1,1,0\ns2,kettle,k2,2,1\n"


def weights(outcome):
    assert outcome.code == 0, outcome.err
    return {query["query"]: query.get("weight", 1) for query in map(json.loads, outcome.out.splitlines())}


@pytest.mark.parametrize(
    "content",
    [
        COMMENTS + "Search term,Event count,Sessions\nkettle,900,700\ntoaster,90,80\nmug,10,9\n",
        COMMENTS + COUNTS,
        *(
            f"Search term,{name}\n{COUNTS}"
            for name in ("Event count", "Total Unique Searches", "search_count")
        ),
        f"query,count\n{COUNTS}Total,1000\n",
        COUNTS,
        "query,count\nkettle,900.000\ntoaster,90.000\nmug,10.000\n",
    ],
)
def test_counts_become_weights(cli, write, content):
    assert weights(cli("sample", write("terms.csv", content))) == {"kettle": 900, "toaster": 90, "mug": 10}


@pytest.mark.parametrize("count", ['"1,900"', "1.900", "1 900", "1\u202f900", "1'900", "１９００", "1900.0"])
def test_thousands(cli, write, count):
    path = write("terms.csv", f"query,count\nkettle,{count}\ntotal,90\nmug,100\n")
    assert weights(cli("sample", path)) == {"kettle": 1900, "total": 90, "mug": 100}


@pytest.mark.parametrize("above", ["", COMMENTS])
def test_numbers_under_an_unknown_name_are_pointed_out(cli, write, above):
    path = write("terms.csv", f"{above}Search term,Anzahl\n{COUNTS}")
    warning = cli("sample", path).err
    assert "no count column, and 'Anzahl' is not used" in warning
    assert "count=NAME to `logs.columns`" in warning
    assert weights(cli("sample", path, "--column", "count=Anzahl"))["kettle"] == 900


def test_a_second_table_is_not_read_as_queries(cli, write):
    path = write("terms.csv", f"query,count\n{COUNTS}\nDay Index,Users\n1/1/26,70\n")
    cli("sample", path).assert_refused("line 6", "keep one table")


def test_the_commonest_query_is_in_the_head(cli, write):
    first = cli("sample", write("terms.csv", f"query,count\n{COUNTS}")).out.splitlines()[0]
    assert json.loads(first) == {"query": "kettle", "tags": ["head"], "weight": 900}


def test_queries_that_look_like_qrels_are_queries(cli, write):
    path = write("log.txt", "iphone 12 pro 256\niphone 12 pro 256\nmug\n")
    assert weights(cli("sample", path)) == {"iphone 12 pro 256": 2, "mug": 1}


def test_a_log_that_is_not_unicode_gets_one_note(cli):
    Path("log.csv").write_bytes("query\nчайник\nтостер\n".encode("cp1251"))
    outcome = cli("sample", "log.csv")
    assert (weights(outcome), outcome.err.count("cp1251")) == ({"чайник": 1, "тостер": 1}, 1)


def clicks(cli, path):
    return cli("clicks", path, "--format", "json").json


@pytest.mark.parametrize("position", ["n/a", "", "-1", "1.5"])
def test_a_click_without_a_readable_position_is_counted(cli, write, position):
    report = clicks(cli, write("log.csv", f"{HEADER}s1,kettle,k1,{position},1\n{OTHER_ROWS}"))
    assert report["skipped"] == {"positions that cannot be read, but not their clicks": 1}
    assert report["usability"]["overall"]["click_through"] == 1


def test_a_conversion_that_cannot_be_read_is_counted(cli, write):
    path = write("log.csv", f"{HEADER.strip()},purchased\ns1,kettle,k1,1,1,maybe\n{OTHER_ROWS}")
    assert clicks(cli, path)["skipped"] == {"conversions that are neither yes nor no, but not their rows": 1}


def test_wide_digits_are_numbers(cli, write):
    report = clicks(cli, write("log.csv", f"{HEADER}s1,kettle,k1,１,１\n{OTHER_ROWS}"))
    assert (report["usability"]["overall"]["first_click_rank"], report["skipped"]) == (1.5, {})


@pytest.mark.parametrize("spelling", ["steel\u00a0 kettle", "Steel Kettle"])
def test_two_spellings_in_one_page_are_one_search(cli, write, spelling):
    report = clicks(cli, write("log.csv", f"{HEADER}s1,{spelling},k1,1,1\ns1,steel kettle,k2,2,0\n"))
    assert report["usability"]["overall"]["searches"] == 1


def test_two_columns_for_the_result_are_named(cli, write):
    path = write("log.csv", "session_id,user_id,query,sku,item_id,position,clicked\ns,u,tea,a,b,1,1\n")
    [warning] = (line for line in cli("clicks", path).err.splitlines() if "is read as" in line)
    assert "'item_id' is read as doc_id, and not 'sku'" in warning


@pytest.mark.parametrize("name", ["query_response_object_ids", "query_response_objects_ids"])
def test_the_other_names_for_a_ubi_response(cli, write, name):
    records = [
        {"query_id": "1", "user_query": "kettle", name: ["k1", "k2"]},
        {"query_id": "2", "user_query": "ketle", name: []},
    ]
    report = clicks(cli, write("log.ndjson", "\n".join(map(json.dumps, records))))
    assert report["usability"]["overall"]["zero_results"] == 0.5
