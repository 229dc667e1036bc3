"""The pages that need an index: causes, and changed requests."""

import json

import pytest
import tomli_w

from tests.diagnosis import shop
from tests.reports.html.reading import choose, listed


@pytest.fixture(scope="module")
def index(make_index):
    return make_index(shop.DOCUMENTS, shop.DEFINITION)


@pytest.fixture
def set_up(write, engine_url, index):
    def write_settings(**systems):
        write("judgments.csv", shop.JUDGMENTS)
        table = {"judgments": "judgments.csv", "cluster": {"url": engine_url}, "systems": systems}
        write("sidecar.toml", tomli_w.dumps(table))

    write_settings(shop=shop.system(index, shop.REQUEST), plain=shop.system(index, {"query": shop.WORDS}))
    return write_settings


def test_a_diagnosis_filters_its_queries_by_cause(visit, cli, set_up, commit):
    found = cli("diagnose", "shop", "--format", "json", "--report", "page.html").json
    page = visit("page.html")
    assert page.locator(".origin span").all_text_contents() == ["Diagnosis", "shop", f"commit {commit[:12]}"]
    assert len(found["causes"]) > 5
    for cause in found["causes"]:
        assert choose(page, "Cause", cause["cause"]) == cause["queries"]
        own = [one for one in found["documents"] if one["cause"] == cause["cause"]]
        assert set(listed(page)) == {one["query_id"] for one in own}
    page.locator(".query").get_by_text(own[0]["query_id"], exact=True).click()
    assert own[0]["detail"] in page.inner_text(".missing")


def test_a_comparison_filters_by_the_causes_that_it_found(visit, cli, set_up):
    found = cli("compare", "plain", "shop", "--format", "json", "--report", "page.html").json
    reasons = found["comparisons"]["shop"]["reasons"]
    filtered = {one["text"] for one in reasons if any(lost["cause"] == "filtered" for lost in one["lost"])}
    page = visit("page.html")
    assert choose(page, "Cause", "filtered") == len(filtered) > 0
    assert set(listed(page)) == filtered
    assert page.inner_text(".filters p").startswith("The Cause filter covers")


def test_evaluate_writes_a_page_by_the_extension(visit, cli, set_up):
    assert cli("evaluate", "shop", "-o", "page.html").code == 0
    assert visit("page.html").inner_text("h1").startswith("“shop” scores")


def test_a_long_request_diff_counts_what_it_folds_away(visit, cli, set_up, write, index):
    set_up(shop={"index": index, "template": "request.json"})
    for word in ("old", "new"):
        clauses = [{"match": {"title": f"{word}{number}"}} for number in range(40)]
        write(
            "request.json", json.dumps({"query": {"bool": {"must": shop.WORDS, "should": clauses}}}, indent=1)
        )
        cli("nightly", "--out", "out")
    page = visit("out/index.html", scripts=False)
    page.get_by_text("68 more lines").click()
    lines = page.locator(".diff span:visible").all_inner_texts()
    assert (len(lines), lines[-1]) == (80, '+ "title": "new39"')
