"""The accidents that a gate must see by default, on a shop with several shards and an alias."""

import csv
import json
from pathlib import Path

import pytest
import tomli_w

from sidecar.cluster import loading

KINDS = [f"kind{number}" for number in range(50)]
KEYWORD, TEXT = {"type": "keyword"}, {"type": "text", "similarity": "boolean"}
PROPERTIES = {
    "title": TEXT,
    "brand": TEXT,
    "family": KEYWORD,
    "in_stock": {"type": "boolean"},
    "sales": {"type": "long"},
}


def products(kinds, name, sales, *, count=1, in_stock=True):
    ids = {f"{kind}-{name}{number}": (kind, sales - number) for kind in kinds for number in range(count)}
    return {
        doc_id: {"title": kind, "brand": "acme", "family": doc_id, "in_stock": in_stock, "sales": sold}
        for doc_id, (kind, sold) in ids.items()
    }


JUDGED = products(KINDS, "good", 90) | products(KINDS, "poor", 80)
CATALOGUE = (
    JUDGED
    | products([*KINDS, "rare"], "plain", 50, count=8)
    | products(["rare"], "sold-out", 99, in_stock=False)
)


def request(fields=("title", "brand"), filters=({"term": {"in_stock": True}},), by="sales"):
    query = {"bool": {"must": {"multi_match": {"query": "{{query}}", "fields": fields}}, "filter": filters}}
    scored = {"function_score": {"query": query, "field_value_factor": {"field": by, "missing": 1}}}
    return json.dumps({"query": scored, "collapse": {"field": "family"}})


class Shop:
    def __init__(self, cli, write, cluster, make_index):
        self.cli, self.write, self.cluster, self.make_index = cli, write, cluster, make_index
        self.index = self.load(CATALOGUE)
        self.alias = f"{self.index}-alias"
        cluster.request("PUT", f"/{self.index}/_alias/{self.alias}")
        rows = [f"{kind},{kind}-good0,1\n{kind},{kind}-poor0,0\n" for kind in KINDS]
        write("judgments.csv", "query,docid,rating\n" + "".join(rows))
        write("queries.txt", "\n".join([*KINDS, "rare"]))
        self.configure()

    def load(self, documents, properties=PROPERTIES):
        mappings = {"properties": properties, "dynamic": False}
        shards = {"number_of_shards": 3, "number_of_replicas": 0}
        return self.make_index(documents, {"settings": shards, "mappings": mappings})

    def add(self, documents):
        list(loading.write_documents(self.cluster, self.index, documents.items()))
        loading.refresh_index(self.cluster, self.index)

    def configure(self, candidate=None, production=None, gate=None, **more):
        systems = {
            "production": {"index": self.alias, "template_source": request()} | (production or {}),
            "candidate": {"extends": "production"} | (candidate or {}),
        }
        files = {"judgments": "judgments.csv", "queries": "queries.txt"}
        tables = {"cluster": {"url": self.cluster.url}, "nightly": {"systems": ["production"]}}
        self.write(
            "sidecar.toml", tomli_w.dumps(files | tables | {"systems": systems, "gate": gate or {}} | more)
        )

    def gate(self, *options, baseline="production"):
        return self.cli("gate", baseline, "candidate", "--format", "json", *options)

    def save(self):
        assert self.cli("evaluate", "production", "-m", "nDCG@10", "--save-runs", "saved").code == 0
        return "saved/production.jsonl"

    def night(self):
        return self.cli("nightly", "--format", "json")


@pytest.fixture
def shop(cli, write, cluster, make_index):
    return Shop(cli, write, cluster, make_index)


def fill(sheet, grade):
    with Path(sheet).open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    with Path(sheet).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"rating": grade if "new" in row["docid"] else 0} for row in rows)


@pytest.mark.parametrize(("grade", "code"), [(1, 0), (0, 1)])
def test_new_products_are_unjudged_and_the_sheet_settles_it(shop, grade, code):
    baseline = shop.save()
    shop.add(products(KINDS, "new", 99))
    found = shop.gate("--unjudged", "sheet.csv", baseline=baseline)
    assert found.code == 3
    assert "new results are unjudged; grade these" in found.json["summary"]
    assert found.json["index_changes"] == ["50 documents were added"]
    fill("sheet.csv", grade)
    assert (
        shop.gate("--judgments", "judgments.csv", "--judgments", "sheet.csv", baseline=baseline).code == code
    )


def test_new_products_that_fill_the_page_or_break_a_floor_are_unjudged_too(shop):
    baseline = shop.save()
    shop.add(products(KINDS, "new", 200, count=12))
    shop.configure(gate={"floor": 0.9})
    assert [check["needs_grades"] for check in shop.gate(baseline=baseline).json["checks"]] == [True, True]


def test_new_products_excuse_no_loss_among_the_judged(shop):
    baseline = shop.save()
    shop.add(products(KINDS, "new", 99) | products(KINDS, "good", 90, in_stock=False))
    assert shop.gate(baseline=baseline).code == 1


def test_a_request_that_lifts_unjudged_results_is_a_regression_that_says_so(shop):
    shop.add(products(KINDS, "new", 99, in_stock=False))
    shop.configure({"template_source": request(filters=[])})
    found = shop.gate()
    assert found.code == 1
    assert "-0.3691 of the difference rests on unjudged results" in found.json["summary"]


def test_an_index_with_only_the_judged_documents_fails(shop):
    half_loaded = {"index": shop.load(JUDGED)}
    shop.configure(half_loaded)
    for baseline in ("production", shop.save()):
        found = shop.gate(baseline=baseline)
        assert found.code == 1
        assert "documents lost at most 5%. Found: 509 to 100 documents" in found.json["summary"]
    shop.configure(half_loaded, gate={"limits": {"max_documents_lost": 0.9}})
    assert shop.gate().code == 0


def test_a_run_without_a_count_says_that_it_cannot_be_checked(shop):
    assert shop.cli("convert", shop.save(), "old.trec").code == 0
    assert "max_documents_lost cannot be checked" in shop.gate(baseline="old.trec").json["warnings"][-1]


def test_every_misspelt_field_is_named_unless_the_baseline_has_it_too(shop):
    misspelt = {"template_source": request(["title", "brnd"], by="sells")}
    shop.configure(misspelt)
    shop.gate().assert_refused("'brnd', 'sells'")
    shop.configure(production=misspelt)
    assert shop.gate().code == shop.gate(baseline=shop.save()).code == 0


def test_a_field_that_a_new_mapping_lost_is_refused_against_a_saved_run(shop):
    baseline = shop.save()
    without_brand = {name: kind for name, kind in PROPERTIES.items() if name != "brand"}
    shop.configure({"index": shop.load(CATALOGUE, without_brand)})
    shop.gate(baseline=baseline).assert_refused("'brand'")


def test_a_field_that_only_the_last_query_names_is_checked(shop, write):
    queries = [{"id": kind, "text": kind} for kind in KINDS]
    queries[-1]["params"] = {"extra": "brnd"}
    write("queries.jsonl", "\n".join(map(json.dumps, queries)))
    by_param = {"template_source": request(["title", "{{extra}}"]), "params": {"extra": "brand"}}
    shop.configure(by_param, queries="queries.jsonl")
    shop.gate().assert_refused("'brnd'")
    assert "no field 'brnd'" in shop.cli("doctor", "candidate").out


def test_every_catches_a_deleted_filter_on_a_query_without_judgments(shop):
    rules = {"assertions": [{"every": {"term": {"in_stock": True}}}]}
    shop.configure(gate=rules)
    assert shop.gate().code == 0
    shop.configure({"template_source": request(filters=[])}, gate=rules)
    found = shop.gate()
    assert found.code == 1
    assert (
        "1 result does not, in 1 of 51 queries, such as 'rare-sold-out0' at rank 1" in found.json["summary"]
    )
    saved = shop.save()
    shop.cli("gate", saved, saved).assert_refused("`every`", "not a system")


@pytest.mark.parametrize(
    ("clause", "words"),
    [
        ({"bool": {"must_not": {"term": {"in_stok": False}}}}, "'in_stok'"),
        ({"trem": {}}, "cannot be checked"),
    ],
)
def test_an_every_that_cannot_fail_or_run_is_refused(shop, clause, words):
    shop.configure(gate={"assertions": [{"every": clause}]})
    shop.gate().assert_refused(words)


def test_a_pass_claims_no_more_than_fifty_queries_show(shop):
    shop.configure(
        {"template_source": request(filters=[{"bool": {"must_not": {"match": {"title": "rare"}}}}])}
    )
    found = shop.gate()
    assert found.code == 0
    assert "rules out only a drop of more than 0.058" in found.json["summary"]
    assert "`gate.traffic`" in found.json["summary"]


def test_a_night_with_new_products_writes_the_sheet_until_it_is_graded(shop):
    shop.night()
    shop.add(products(KINDS, "new", 99))
    for night in (shop.night(), shop.night()):
        assert (night.code, night.json["systems"]["production"]["sheet"]) == (
            3,
            "report/unjudged-production.csv",
        )
        assert night.json["summary"].startswith("New results are unjudged; grade these.")
        assert "50 documents were added" in night.json["summary"]
    fill("report/unjudged-production.csv", 1)
    assert shop.night().json["systems"]["production"]["sheet"] == "report/unjudged-production-2.csv"
    shop.configure(judgments=["judgments.csv", "report/unjudged-production.csv"])
    assert shop.night().code == 0


def test_a_night_that_lost_documents_fails_again_until_it_is_accepted(shop):
    shop.night()
    moves = [{"remove": {"index": shop.index}}, {"add": {"index": shop.load(JUDGED)}}]
    actions = [{verb: part | {"alias": shop.alias}} for move in moves for verb, part in move.items()]
    shop.cluster.request("POST", "/_aliases", {"actions": actions})
    for night in (shop.night(), shop.night()):
        assert night.code == 1
        assert f"the alias moved from {shop.index} to" in night.json["summary"]
        assert "409 documents were removed" in night.json["summary"]
    assert (shop.cli("accept").code, shop.night().code) == (0, 0)


def test_a_night_with_a_misspelt_field_fails_every_time(shop):
    shop.night()
    shop.configure(production={"template_source": request(["title", "brnd"])})
    for _ in range(2):
        shop.night().assert_refused("'brnd'")


def test_a_bad_night_that_is_run_again_still_fails(shop):
    shop.night()
    shop.configure(production={"template_source": request(filters=[{"range": {"sales": {"lt": 90}}}])})
    assert [shop.night().code for _ in range(3)] == [1, 1, 1]
    shop.configure()
    assert shop.night().code == 0
