"""What the nightly page shows after particular histories."""

from datetime import timedelta
from pathlib import Path

import pytest

from sidecar.nightly.job import nightly
from sidecar.project.project import Inputs, Project
from tests.nightly.nights import QUERIES, START, Nights, Shop
from tests.reports.html.reading import choose, listed, opened

PAGE = "out/index.html"


def night(day, *systems):
    project = Project.open().overridden({}, Inputs(systems=systems))
    return nightly(project, Path("out"), START + timedelta(days=day))


def sinking(name, count, rank=2):
    """A system in which the relevant document of the first queries is at `rank`."""
    above = [f"other{number}" for number in range(rank - 1)]
    return Shop(name, lambda text: [*above, "good"] if text in QUERIES[:count] else ["good"])


def log(page):
    """The rows of "Every night", newest first, without their dates."""
    cells = page.locator(".log td").all_text_contents()
    return [cells[start + 1 : start + 4] for start in range(0, len(cells), 4)]


def test_new_judgments_are_marked_on_the_trend_also_in_print(visit):
    nights = Nights()
    nights.run()
    nights.run()
    assert visit(PAGE).locator(".regraded").count() == 0
    nights.judge(QUERIES, also=["absent"])
    nights.run()
    page = visit(PAGE)
    page.emulate_media(media="print")
    line = page.locator(".large path.regraded")
    assert line.get_attribute("d") == "M66.67 0V100"
    assert line.evaluate("line => getComputedStyle(line).stroke") != "none"
    assert "Judgments or queries changed" in page.inner_text(".large .legend")


def test_a_change_of_depth_is_said_and_marked_on_the_metrics_that_it_moves(visit):
    nights = Nights("depth = 20")
    nights.run(sunk=10, rank=15)
    nights.configure("depth = 10")
    nights.run(sunk=10, rank=15)
    page = visit(PAGE)
    assert "The depth changed from 20 to 10" in page.inner_text("header")
    assert page.locator(".chart:has(path.deepened) h3").all_inner_texts() == ["AP", "MRR"]
    assert log(page)[0][-1] == "the depth became 10"


def test_a_loss_on_the_old_metric_keeps_its_name(visit):
    nights = Nights()
    nights.run()
    nights.run(sunk=15, rank=3)
    nights.configure('[gate]\nmetric = "MRR"')
    nights.run(sunk=15, rank=3)
    page = visit(PAGE)
    assert log(page)[1] == ["regression", "0.6667", "nDCG@10 −0.2500 from the request or the index"]
    assert "0.2500" not in page.inner_text("header")


def test_the_headline_speaks_for_the_first_system_unless_another_fails():
    Nights('[gate]\nmargin = 0.2\n[nightly]\nsystems = ["production", "trial"]')
    night(0, sinking("production", 0), sinking("trial", 30))
    slipped = night(1, sinking("production", 6), sinking("trial", 0))
    assert slipped.headline.startswith("Search slipped within the margin")
    assert night(2, sinking("production", 6), sinking("trial", 30)).headline.startswith("“trial” got worse")


def test_a_slow_slide_has_titles_on_both_sides(visit):
    """Only the first night shows `first`, and by the last the index no longer has it."""

    class Changing(Shop):
        def titles(self, doc_ids):
            return {key: title for key, title in super().titles(doc_ids).items() if key != "first" or day < 2}

    queries = [f"query {number}" for number in range(300)]
    Nights("[gate]\nmargin = 0.05", queries)
    for day, sunk in enumerate([0, 10, 25, 45]):
        last = "later" if day else "first"
        rankings = {text: ["good", last][:: -1 if at < sunk else 1] for at, text in enumerate(queries)}
        report = night(day, Changing("shop", rankings.get))
    assert report.record.systems["shop"].change.record == 1
    page = visit(PAGE)
    page.locator(".query").first.click()
    results = page.locator(".ranking li").all_inner_texts()
    assert len(results) == 4
    assert all("The <b>" in result for result in results)


def test_lost_most_opens_its_own_row_among_queries_with_one_text(visit, write):
    write("sidecar.toml", 'judgments = "judgments.qrels"\nqueries = "queries.json"')
    write("queries.json", [{"id": key, "text": "boots"} for key in "abc"])
    write("judgments.qrels", "a 0 x 1\nb 0 y 1\nc 0 z 1\n")
    night(0, Shop("shop", lambda _: ["y", "z", "x"]))
    report = night(1, Shop("shop", lambda _: ["x", "y", "z"]))
    assert report.json()["systems"]["shop"]["last"].lost_most_ids == ("b", "c")
    page = visit(PAGE)
    page.locator(".movers").first.locator("a").last.click()
    assert (opened(page), len(listed(page))) == (["bootsc"], 3)


def test_on_a_phone_every_night_shows_the_score(visit):
    nights = Nights()
    nights.run()
    nights.judge(QUERIES, also=["absent"])
    nights.run(sunk=15)
    page = visit(PAGE)
    page.set_viewport_size({"width": 340, "height": 700})
    page.get_by_text("Every night").click()
    score = page.locator(".log").get_by_text("1.0000").bounding_box()
    assert score["x"] + score["width"] <= 340 - 28
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("waived", [True, False])
def test_a_night_that_only_the_settings_let_pass_says_so(waived):
    nights = Nights('[gate]\ninconclusive = "pass"' if waived else "", QUERIES[:3])
    nights.run()
    assert nights.run(sunk=1, rank=2).record.outcome == "inconclusive"
    assert ("settings let an inconclusive night pass" in Path(PAGE).read_text()) == waived


def test_a_night_says_which_sources_its_grades_come_from(visit, write, commit):
    nights = Nights()
    rows = [f"{text},good,1,{'model' if at < 6 else 'person'}\n" for at, text in enumerate(QUERIES)]
    write("judgments.csv", "query,docid,rating,source\n" + "".join(rows))
    report = nights.run()
    assert report.json()["systems"]["shop"]["sources"] == {"person": 0.8, "model": 0.2}
    assert "Grades in the top 10 of shop: 80.0% by people, 20.0% by a model." in report.slack()["text"]
    page = visit(PAGE)
    assert "Grades by a model\n20.0%" in page.inner_text(".figures")
    assert page.inner_text(".origin") == f"Nightly report\nshop\n1 Mar 2026, 02:00 UTC\ncommit {commit[:12]}"


def test_the_page_follows_a_regression_until_it_is_accepted(visit, cli):
    nights = Nights()
    for sunk in (0, 15, 15):
        nights.run(sunk)
    page = visit(PAGE)
    assert page.inner_text("h1") == "Search has not recovered from the regression of 2 Mar 2026."
    assert "`sidecar accept` accepts it" in page.inner_text(".step")
    assert page.locator(".story h3").last.inner_text() == "Since the night before the regression, 1 Mar 2026"
    assert (cli("accept").code, cli("report", "--out", "out").code) == (0, 0)
    page = visit(PAGE)
    assert "was accepted" in page.inner_text(".step")
    assert [row[0] for row in log(page)[-3:]] == ["regression, accepted", "regression", "pass"]


def test_a_pruned_night_is_not_called_missed(visit):
    nights = Nights()
    for sunk in (0, 15, 15):
        nights.run(sunk)
    nights.history.prune(1)
    nights.day += 1
    nights.run(15)
    assert [row[0] for row in log(visit(PAGE))] == ["regression", "missed", "regression", "not kept", "pass"]


def test_a_night_with_traffic_names_its_sheet_and_lists_the_traffic(visit, write):
    write("traffic.json", [{"id": f"t{number}", "text": f"typed {number}"} for number in range(40)])
    Nights('[gate]\ntraffic = "traffic.json"')
    night(0, Shop("shop", lambda _: ["good"]))
    night(1, Shop("shop", lambda text: ["good"] if text in QUERIES else ["new", "good"]))
    page = visit(PAGE)
    assert page.inner_text("h1") == "New results are unjudged; grade these."
    assert "out/unjudged-shop.csv" in page.inner_text(".step")
    assert choose(page, "Results", "query not judged") == 40
