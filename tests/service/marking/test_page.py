"""The page, in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from sidecar.judgments.files import read_judgments
from tests.proxy import Reply
from tests.service_process import running_service

ODD_SYSTEMS = """
[systems.sorted]
index = "{shop}"
template_source = '{{"query": {{"match": {{"text": "{{{{query}}}}"}}}}, "sort": ["_doc"]}}'

[systems.articles]
index = "{articles}"
fields = ["title"]

[systems.slow]
extends = "production"
cluster = {{ url = "{url}", timeout = 2 }}

[systems.twin]
extends = "production"
"""


@pytest.fixture(scope="module")
def odd(new_project, own_secrets, shop, make_index, shared_gateway):
    """A service with systems that are unusual."""
    articles = make_index({"TE01": {"title": "How to pitch a tent"}})
    folder = new_project(ODD_SYSTEMS.format(shop=shop, articles=articles, url=shared_gateway.url))
    with running_service(folder, **own_secrets) as running:
        yield running


def search(page, service, text):
    page.goto(service.url)
    page.get_by_label("Query").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".hit").first).to_be_focused()
    return shown(page)


def shown(page, column=0):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    hits = page.locator(".ranking").nth(column).locator(".hit")
    return hits.evaluate_all("hits => hits.map(hit => hit.dataset.id)")


def stored(page, service, text):
    shown(page)
    marks = service.http.get("/_sidecar/marks", params={"q": text}).json()
    return {mark["doc_id"]: mark["grade"] for mark in marks}


def button(page, rank, name):
    return page.locator(".hit").nth(rank - 1).get_by_role("button", name=name, exact=True)


def test_search_mark_refine_reload_and_export(page, service, tmp_path):
    before = search(page, service, "backpacking tent")
    assert len(before) == 10
    chosen = page.locator(f".hit[data-id='{before[6]}']")
    chosen.get_by_role("button", name="Relevant", exact=True).click()
    expect(page.locator(".summary")).to_contain_text("Refined by your marks")
    after = shown(page)
    assert chosen.locator(".move").inner_text() == f"↑{6 - after.index(before[6])}"
    expect(page.locator("#terms li").first).to_be_visible()

    page.reload()
    expect(chosen.get_by_role("button", pressed=True)).to_have_text("Relevant")
    assert shown(page) == after

    with page.expect_download() as download:
        page.get_by_role("button", name="Export marks").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    rows = read_judgments(path).grades.select("query_id", "doc_id", "grade").rows()
    assert ("backpacking tent", before[6], 1) in rows

    page.get_by_role("button", name="Remove").click()
    expect(page.locator(".summary")).to_have_text("No feedback")
    assert shown(page) == before


def test_marking_and_undoing_by_keyboard(page, service):
    before = search(page, service, "sleeping bag")
    page.keyboard.type("jn")
    expect(page.locator("#marks li")).to_have_attribute("data-id", before[1])
    assert before[1] not in shown(page)
    expect(page.locator(".hit").nth(1)).to_be_focused()
    page.keyboard.type("kr")
    expect(page.locator("#marks li")).to_have_count(2)
    page.keyboard.type("uu/")
    expect(page.locator("#marks li")).to_have_count(0)
    assert shown(page) == before
    expect(page.get_by_label("Query")).to_be_focused()


def test_pseudo_feedback_and_two_systems_side_by_side(page, service):
    plain = search(page, service, "tent")
    page.get_by_label("Beside").select_option("expanded")
    expect(page.locator(".ranking")).to_have_count(2)
    assert shown(page) == plain != shown(page, 1)
    expect(page.locator("#terms li").first).to_have_text("expanded")
    expect(page.locator("#terms meter").first).to_be_visible()
    page.get_by_role("switch").check()
    expect(page.locator(".summary").last).to_contain_text("10 of 10 shared")
    assert shown(page) == shown(page, 1)


def test_document_text_stays_text(page, service):
    [doc_id] = search(page, service, "trojan")
    page.keyboard.press("r")
    expect(page.locator("#marks span")).to_have_text("<img src=x onerror=alert(1)> trojan")
    expect(page.locator(".snippet").first).to_have_text("</p><script>alert(2)</script> trojan")
    assert doc_id == '=cmd|"<b>"'
    assert page.locator("#work :is(img, script, b)").count() == 0


def test_a_failure_is_shown_until_it_passes(page, service, gateway):
    gateway.fault = lambda _: Reply(403, {"error": "not for you"})
    page.goto(f"{service.url}/?q=boots")
    expect(page.get_by_role("alert")).to_contain_text("not for you")
    gateway.fault = None
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert shown(page)


def test_the_token_unlocks_search_and_the_latest_report(page, locked, cli):
    page.goto(f"{locked.url}/?q=tent")
    expect(page.get_by_label("token")).to_be_focused()
    for token in ("wrong", "open-sesame"):
        page.get_by_label("token").fill(token)
        page.get_by_role("button", name="Unlock").click()
    expect(page.locator(".hit")).to_have_count(10)
    page.get_by_role("link", name="Latest report").click()
    expect(page.get_by_role("status")).to_contain_text("No night has been recorded")

    assert cli("nightly", "-c", locked.folder / "sidecar.toml", "--out", "out").code == 0
    page.reload()
    expect(page.frame_locator("iframe").locator("h1")).to_be_visible()
    token = {"x-sidecar-token": "open-sesame"}
    [record] = locked.http.get("/_sidecar/history", headers=token).json()
    mean = record["systems"]["production"]["scores"]["AP"]["mean"]
    assert (
        f'"nightly",system="production"}} {mean}' in locked.http.get("/_sidecar/metrics", headers=token).text
    )


def test_two_people_who_do_the_same_do_not_undo_each_other(new_page, service):
    ann, bo = new_page(), new_page()
    first = search(ann, service, "rope")[0]
    search(bo, service, "rope")
    for page in (ann, bo):
        button(page, 1, "Relevant").click()
        assert stored(page, service, "rope") == {first: 1}
    for page in (ann, bo):
        page.get_by_role("button", name="Remove").click()
        assert stored(page, service, "rope") == {}


def test_a_mark_made_while_the_engine_is_away_is_shown_and_can_be_repeated(page, service, gateway):
    first = search(page, service, "gloves")[0]
    gateway.fault = lambda _: Reply(503)
    button(page, 1, "Relevant").click()
    expect(page.get_by_role("alert")).to_contain_text("503")
    expect(button(page, 1, "Relevant")).to_have_attribute("aria-pressed", "true")
    gateway.fault = None
    button(page, 1, "Relevant").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert stored(page, service, "gloves") == {first: 1}


@pytest.mark.parametrize(("text", "pause"), [("waterproof jacket", 0), ("down jacket", 150)])
def test_four_quick_keys_make_four_marks_and_one_control_clears_them(page, service, text, pause):
    search(page, service, text)
    page.keyboard.type("nnnn", delay=pause)
    four = stored(page, service, text)
    assert list(four.values()) == [0] * 4
    page.get_by_role("button", name="Clear all").click()
    assert stored(page, service, text) == {}
    page.get_by_role("button", name="Undo").click()
    assert stored(page, service, text) == four


def test_a_double_click_makes_one_mark_even_if_the_list_moves_between_its_clicks(page, service):
    first = search(page, service, "stove")[0]
    button(page, 1, "Not relevant").click()
    assert shown(page)[0] != first
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert stored(page, service, "stove") == {first: 0}


def test_undo_brings_pseudo_feedback_back(page, service):
    search(page, service, "rain jacket")
    page.get_by_role("switch").check()
    before = shown(page)
    button(page, 2, "Not relevant").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".summary")).to_contain_text("Pseudo feedback")
    assert shown(page) == before


def test_the_user_keeps_their_place_when_a_mark_moves_a_result(page, service):
    page.set_viewport_size({"width": 1280, "height": 500})
    before = search(page, service, "light tent")
    page.keyboard.type("j" * 9 + "r")
    assert shown(page).index(before[9]) < 5
    expect(page.locator(".hit").last).to_be_focused()
    expect(page.locator(".hit").last).to_be_in_viewport()
    page.locator(f".hit[data-id='{before[9]}']").press("x")
    assert stored(page, service, "light tent") == {}


def test_the_total_and_more_results(page, service, cluster, shop):
    match = {"multi_match": {"query": "tent", "fields": ["title", "text"]}}
    total = cluster.request("POST", f"/{shop}/_count", {"query": match})["count"]
    first = search(page, service, "tent")
    expect(page.locator(".total")).to_have_text(f"{total} matches")
    assert total > 10
    for _ in range((total - 1) // 10):
        page.get_by_role("button", name="More results").click()
        assert shown(page)[:10] == first
    assert len(set(shown(page))) == total
    expect(page.get_by_role("button", name="More results")).to_be_hidden()


def test_more_results_asks_for_one_more_page_however_often_it_failed(page, service, gateway):
    search(page, service, "tent")
    more = page.get_by_role("button", name="More results")
    gateway.fault = lambda _: Reply(403, {"error": "not for you"})
    more.evaluate("button => { for (let n = 0; n < 10; n++) button.click(); }")
    expect(page.get_by_role("alert")).to_be_visible()
    gateway.fault = None
    more.click()
    assert 10 < len(shown(page)) <= 20
    expect(page.get_by_role("alert")).to_be_hidden()


def test_grades_the_ideal_ranking_and_the_diagnosis(page, service, cli):
    settings = service.folder / "sidecar.toml"
    story = cli("diagnose", "production", "--query", "backpack", "-c", settings, "--format", "json").json
    grades = read_judgments(service.folder / "judgments.csv").grades.filter(query_id="backpack")
    search(page, service, "Backpack")
    best = next(result for result in story["results"] if result["grade"] is not None)
    expect(page.locator(".hit .chip").first).to_have_text(f"Grade {best['grade']:g}")
    highest = sorted(filter(None, grades["grade"]), reverse=True)[:10]
    expect(page.locator(".ideal-hit .chip:first-child")).to_have_text(
        [f"Grade {grade:g}" for grade in highest]
    )

    missing = story["documents"][0]
    row = page.locator(f".ideal-hit[data-id='{missing['doc_id']}']")
    expect(row.locator(".cause")).to_have_text(missing["cause"])
    page.get_by_text("Diagnosis").click()
    for text in (story["remedies"][missing["cause"]], best["explanation"], "multi_match"):
        expect(page.locator("#story")).to_contain_text(text)


def test_a_query_without_judgments_has_a_diagnosis_but_no_ideal_ranking(page, service):
    search(page, service, "trojan horse")
    expect(page.locator("#ideal")).to_be_hidden()
    page.get_by_text("Diagnosis").click()
    expect(page.locator("#story")).to_contain_text("trojan · hors")
    expect(page.locator("#story")).to_contain_text("<img src=x onerror=alert(1)> trojan")


def test_side_by_side_both_systems_are_as_configured_despite_marks(page, odd):
    plain = search(page, odd, "sleeping bag")
    page.keyboard.press("n")
    assert shown(page) != plain
    page.get_by_label("Beside").select_option("twin")
    assert shown(page) == shown(page, 1) == plain
    expect(page.locator(".move")).to_have_count(0)
    expect(page.locator(".hit[data-grade='0']")).to_have_count(2)


def test_a_system_that_feedback_cannot_act_on_shows_its_list_its_marks_and_a_note(page, odd):
    page.goto(f"{odd.url}/?q=boots&system=sorted")
    button(page, 2, "Relevant").wait_for()
    plain = shown(page)
    button(page, 2, "Relevant").click()
    expect(page.locator(".ranking .note")).to_contain_text("add _score to the sort")
    assert shown(page) == plain
    expect(button(page, 2, "Relevant")).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_mark_stays_with_its_own_index(page, odd):
    page.goto(f"{odd.url}/?q=ridge+tent&beside=articles")
    product, article = (
        page.locator(f".hit[data-system={name}][data-id=TE01]") for name in ("production", "articles")
    )
    product.get_by_role("button", name="Relevant", exact=True).click()
    expect(product).to_have_attribute("data-grade", "1")
    expect(article).to_have_attribute("data-grade", "")
    article.get_by_role("button", name="Not relevant").click()
    expect(page.locator("#marks li")).to_have_count(2)
    expect(product).to_have_attribute("data-grade", "1")
    for system, row in {"production": "TE01,1", "articles": "TE01,0"}.items():
        assert (
            odd.http.get("/_sidecar/judgments", params={"system": system}).text.count(f"ridge tent,{row}")
            == 1
        )


def test_an_engine_that_hangs_gives_a_sign_of_work_and_is_asked_once(page, odd, gateway):
    release = threading.Event()
    gateway.fault = lambda _: release.wait(60) and Reply(503)
    page.goto(f"{odd.url}/?q=lamp&system=slow")
    expect(page.get_by_role("timer")).to_contain_text("Waiting for an answer")
    expect(page.get_by_role("alert")).to_contain_text("did not answer within 2 s")
    release.set()
    assert len(gateway.requests) == 1
    expect(page.get_by_role("timer")).to_be_hidden()
