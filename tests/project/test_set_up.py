"""`load`, `init` and `doctor`."""

import re
import tomllib
from pathlib import Path
from uuid import uuid4

import pytest


@pytest.fixture
def load(cli, cluster, engine_url):
    name = f"sidecar-test-{uuid4().hex[:12]}"

    def run(path, *options):
        return cli("load", path, "--index", name, "--url", engine_url, *options)

    def ids():
        reply = cluster.request("GET", f"/{name}/_search", params={"ignore_unavailable": "true"})
        return [hit["_id"] for hit in reply["hits"]["hits"]]

    run.ids = ids
    yield run
    cluster.request("DELETE", f"/{name}", params={"ignore_unavailable": "true"})


def test_load_replaces_only_when_told_and_only_with_a_sound_file(load, write):
    assert load(write("beir/corpus.jsonl", '{"_id": "007", "title": "Kettle"}\n').parent).code == 0
    other = write("other.csv", "id,title\na,Mug\n")
    load(other).assert_refused("exists", "--replace")
    load(write("twice.csv", "id,title\na,Mug\na,Cup\n"), "--replace").assert_refused("two documents", "'a'")
    load(write("d.jsonl", '{"_id": "a", "n": 1}\n{"_id": "b", "n": "x"}\n'), "--replace").assert_refused(
        "'b'"
    )
    assert load.ids() == ["007"]
    assert load(other, "--replace").code == 0
    assert load.ids() == ["a"]


def test_a_refused_document_leaves_no_half_loaded_index(load, write):
    load(write("d.jsonl", '{"_id": "a", "n": 1}\n{"_id": "b", "n": "x"}\n')).assert_refused("'b'", "refused")
    assert load.ids() == []


@pytest.mark.parametrize("name", ["sidecar-test-*", "_all", "a,b"])
def test_load_takes_no_pattern(cli, write, engine_url, name):
    outcome = cli(
        "load", write("d.csv", "id,title\na,Mug\n"), "--index", name, "--replace", "--url", engine_url
    )
    outcome.assert_refused("one index")


def test_init_writes_settings_that_work(cli, write, engine_url, shop_index):
    write("j.csv", "query,docid,rating\nsteel kettle,kettle,1\n")
    arguments = (
        "init",
        "--url",
        engine_url,
        "--index",
        shop_index,
        "--judgments",
        "j.csv",
        "-c",
        "a/sidecar.toml",
    )
    assert cli(*arguments).code == 0
    assert tomllib.loads(Path("a/sidecar.toml").read_text())["systems"]["production"]["id_field"] == "id"
    systems = cli("evaluate", "-c", "a/sidecar.toml", "--format", "json").json["systems"]
    assert {name: system["mean"]["MRR"] for name, system in systems.items()} == {
        "production": 1,
        "expanded": 1,
    }
    assert cli("doctor", "-c", "a/sidecar.toml").code == 0
    cli(*arguments).assert_refused("exists")


def test_init_checks_the_id_field_beyond_its_sample(cli, engine_url, make_index):
    index = make_index({str(n): {"id": str(n) if n < 299 else "odd", "title": "Mug"} for n in range(300)})
    assert cli("init", "--url", engine_url, "--index", index).code == 0
    assert "id_field" not in tomllib.loads(Path("sidecar.toml").read_text())["systems"]["production"]


def test_init_finds_the_field_that_the_judgments_use(cli, write, engine_url, make_index):
    index = make_index({f"auto{n}": {"number": n, "sku": f"S-{n}", "title": "Mug"} for n in range(5)})
    arguments = ("init", "--url", engine_url, "--index", index, "--judgments", "j.csv")
    cli(*arguments).assert_refused("j.csv")
    write("j.csv", "query,docid,rating\nmug,S-0,1\n")
    assert cli(*arguments).code == 0
    assert cli("evaluate", "--format", "json").json["systems"]["production"]["mean"]["MRR"] == 1


def faults(outcome):
    return {found["check"]: found["detail"] for found in outcome.json["findings"] if found["status"] != "ok"}


def test_doctor_finds_what_is_wrong(cli, configure, write):
    configure('template = "t.json"')
    write("t.json", {"query": {"bool": {"should": [{"match": {"titel": "{{query}}"}}]}}})
    outcome = cli("doctor", "--format", "json")
    assert outcome.code == 2
    assert "did you mean 'title'" in faults(outcome)["template and fields"]

    configure('fields = ["title"]\nid_field = "brand"')
    assert 'id_field = "_id"' in faults(cli("doctor", "--format", "json"))["judged documents"]

    configure()
    write("judgments.csv", "query,docid,rating\ntea,mug,1\ntea,retired,1\n")
    outcome = cli("doctor", "--format", "json")
    assert outcome.code == 0
    assert "'retired'" in faults(outcome)["judged documents"]


def test_doctor_warns_once_of_a_parameter_without_a_value(cli, configure, write):
    configure('template = "t.json"')
    write("t.json", {"query": {"match": {"title": "{{query}} {{colour}}"}}})
    assert cli("doctor").err.count("no value for colour") == 1


def test_doctor_checks_once_what_systems_share(cli, configure):
    configure('fields = ["title"]\n[systems.t]\nextends = "s"\nfields = ["text"]')
    findings = cli("doctor", "--format", "json").json["findings"]
    assert [found["check"] for found in findings if found["subject"] == "t"] == [
        "template and fields",
        "search",
    ]
    assert len([found for found in findings if found["subject"] == "s"]) == 5


def test_doctor_says_when_feedback_does_harm_or_nothing(cli, configure, write):
    def verdict(feedback, relevant):
        configure(f'fields = ["title", "text"]\nfeedback = {feedback}')
        write("judgments.csv", f"query,docid,rating\n{relevant},1\n")
        write("sidecar.toml", 'metrics = ["SetP"]\n' + Path("sidecar.toml").read_text())
        found = cli("doctor", "--format", "json").json["findings"][-1]
        return f"{found['status']} {found['check']}: {found['detail']}"

    assert re.match("ok feedback: .* widens 1 and reorders 0; .* from 0.0000", verdict("{}", "boils,toaster"))
    assert re.match("warning feedback: .* from 1.0000 .* does harm", verdict("{}", "boils,kettle"))
    assert re.match(
        "warning feedback: .* no ranking changes", verdict("{ query_weight = 1 }", "boils,kettle")
    )
