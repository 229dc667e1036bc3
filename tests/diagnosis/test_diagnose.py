"""`diagnose` on a real engine."""

import json
from pathlib import Path
from urllib.parse import quote

import msgspec
import pytest
import tomli_w

from sidecar import Sidecar
from sidecar.cluster.search import Hit
from sidecar.diagnosis.evidence import documents
from sidecar.diagnosis.story import tell_story
from sidecar.model import Query
from sidecar.project.project import Project
from sidecar.systems.index import IndexSystem
from tests.diagnosis import shop
from tests.diagnosis.shop import CAUSES, COLLAPSE, IN_STOCK, WITHDRAWN, WORDS, by_sales, filtered


@pytest.fixture(scope="module")
def alias(make_index, cluster):
    index = make_index(shop.DOCUMENTS, shop.DEFINITION)
    cluster.request("PUT", f"/{index}/_alias/{index}-home", {"filter": shop.HOME})
    return f"{index}-home"


@pytest.fixture
def set_up(write, engine_url, alias):
    def write_settings(request=shop.REQUEST, judgments=shop.JUDGMENTS, index=alias, **system):
        write("judgments.csv", judgments)
        systems = {
            "shop": shop.system(index, request, **system),
            "plain": shop.system(index, {"query": WORDS}),
        }
        table = {"judgments": "judgments.csv", "cluster": {"url": engine_url}, "systems": systems}
        write("sidecar.toml", tomli_w.dumps(table))

    write_settings()
    return write_settings


@pytest.fixture
def diagnose(cli, set_up):
    return lambda *options: cli("diagnose", "shop", "--format", "json", *options).json


@pytest.fixture
def finding(set_up, diagnose):
    """The finding for one query and one relevant document."""

    def find(request, query, doc_id, **system):
        set_up(request, f"query,docid,rating\n{query},{doc_id},1\n", **system)
        [found] = diagnose()["documents"]
        return found

    return find


def test_each_cause_is_named_with_its_evidence_and_by_reading_alone(diagnose, sent):
    report = diagnose()
    assert shop.causes(report["documents"]) == CAUSES
    found = {(one["query_id"], one["doc_id"]): one for one in report["documents"]}
    assert found["kettle", "sold-out"]["clauses"] == [IN_STOCK]
    assert found["kettle", "withdrawn"]["detail"] == "meets the prohibited clause status:withdrawn"
    assert "alias" in found["kettle", "abroad"]["detail"]
    assert found["mug", "mug-blue"]["behind"] == "mug-red"
    [word] = found["leather boot", "boots"]["near_words"]
    assert (word["query_tokens"], word["document_tokens"]) == (["boot"], ["boots"])
    assert found["acme", "toaster"]["unsearched"] == ["brand"]
    assert found["waterproof tent", "tent"]["lacks"] == ["waterproof"]
    assert found["lamp", "lamp"]["rank"] == 13
    assert found["lamp", "lamp"]["above"] == {"worse": 1, "unjudged": 9, "as_good": 0}
    [example] = next(one for one in report["causes"] if one["cause"] == "outranked")["examples"]
    assert "sales" in example["winner"]["explanation"]
    assert "text:lamp" in example["winner"]["outranked_explanation"]
    endpoints = {path.rpartition("/")[2] for _, path, _, _ in sent}
    assert endpoints <= {"_field_caps", "_msearch", "_mtermvectors", "_pit", "point_in_time"}


MATCH_ALL_FIELD = {"match": {"all": {"query": "{{query}}", "operator": "and"}}}
PARSED = {"query_string": {"query": "{{query}}", "fields": ["ti*le", "text"], "default_operator": "and"}}
BY_FIELD = [{"match": {field: {"query": "{{query}}", "operator": "and"}}} for field in ("title", "text")]
BOOSTED = {
    "bool": {"must": WORDS, "should": [{"term": {"brand": "x"}}, {"term": {"title.raw": "{{query}}"}}]}
}


@pytest.mark.parametrize(
    "body",
    [
        {"query": by_sales(filtered(MATCH_ALL_FIELD))},
        {"query": by_sales(filtered(PARSED))},
        {"query": by_sales(filtered(BOOSTED))},
        {"query": by_sales({"dis_max": {"queries": [filtered(one) for one in BY_FIELD]}})},
        {"query": by_sales(WORDS), "post_filter": {"bool": {"must": IN_STOCK, "must_not": [WITHDRAWN]}}},
        {"query": {"bool": {"filter": filtered()}}, "sort": [{"sales": "desc"}]},
    ],
    ids=["copy_to", "query_string", "should", "dis_max", "post_filter", "sorted"],
)
def test_other_shapes_of_the_request_have_the_same_causes(set_up, diagnose, body):
    set_up(body | COLLAPSE)
    assert shop.causes(diagnose()["documents"]) == CAUSES


def test_ids_may_be_in_a_field(set_up, diagnose):
    set_up(id_field="sku")
    assert shop.causes(diagnose()["documents"]) == CAUSES


def test_an_alias_may_stand_for_several_indices(set_up, diagnose, make_index, cluster):
    products = list(shop.DOCUMENTS.items())
    indices = [make_index(half, shop.DEFINITION) for half in (products[::2], products[1::2])]
    cluster.request("PUT", f"/{','.join(indices)}/_alias/{indices[0]}-both", {"filter": shop.HOME})
    set_up(index=f"{indices[0]}-both")
    assert shop.causes(diagnose()["documents"]) == CAUSES


def test_what_is_at_stake_is_weighted_by_traffic(set_up, diagnose, write):
    set_up(judgments="query,docid,rating\nhose,found,1\nsofa,couch-1,1\nmug,mug-blue,1\nmug,mug-red,1\n")
    weights = {"hose": 1, "sofa": 1, "mug": 8}
    write("q.jsonl", "\n".join(json.dumps({"id": q, "text": q, "weight": w}) for q, w in weights.items()))

    def stakes(*options):
        return [
            (one["cause"], round(one["at_stake"], 6)) for one in diagnose("-m", "R@10", *options)["causes"]
        ]

    assert stakes() == [("vocabulary", 0.333333), ("collapsed", 0.166667)]
    assert stakes("--queries", "q.jsonl") == [("collapsed", 0.4), ("vocabulary", 0.1)]
    sample = diagnose("--queries", "q.jsonl", "--max-queries", 1)
    assert (sample["sampled"], sample["queries"], sample["documents"][0]["query_id"]) == (True, 1, "mug")


def test_a_filter_on_the_typed_word_is_still_a_filter(finding):
    request = {"query": {"bool": {"must": WORDS, "filter": {"term": {"family": "mug"}}}}}
    assert finding(request, "mug", "tent")["detail"] == "fails the required clause family:mug"


def test_a_required_clause_that_shares_a_word_with_the_query_is_a_filter(finding):
    request = {"query": {"bool": {"must": [WORDS, {"match": {"text": "family"}}]}}}
    assert finding(request, "family tent", "tent")["cause"] == "filtered"


def test_a_kind_of_query_that_is_not_taken_apart_is_not_guessed_at(finding):
    request = {"query": filtered({"intervals": {"title": {"match": {"query": "{{query}}"}}}})}
    assert finding(request, "tents", "tent")["cause"] == "unknown"
    assert finding(request, "kettle", "sold-out")["clauses"] == [IN_STOCK]


def test_a_query_near_the_clause_limit_is_diagnosed(finding):
    text = " ".join(["tent", *(f"word{at}" for at in range(400))])
    assert finding(shop.REQUEST, text, "tent")["cause"] == "too_strict"


def test_documents_without_the_collapsed_field_are_one_group(finding):
    request = {"query": by_sales(WORDS), "collapse": {"field": "brand"}}
    assert finding(request, "mug", "mug-blue")["behind"] == "mug-red"


def test_a_request_that_fails_is_an_error_and_no_cause(cli, set_up):
    set_up({"query": {"range": {"stock": {"gte": "{{query}}"}}}})
    cli("diagnose", "shop").assert_refused("failed for query")


def test_a_template_may_split_the_words(finding):
    request = {"query": {"bool": {"must": [{"match": {"title": f"{{{{keyword{at}}}}}"}} for at in (1, 2)]}}}
    assert finding(request, "family tents", "tent")["cause"] == "analysis"


def test_a_chance_neighbour_of_a_word_is_not_suggested_over_its_synonym(make_index, set_up, diagnose):
    index = make_index({"1": {"title": "Soft couch"}, "2": {"title": "Grey couch"}}, shop.DEFINITION)
    set_up({"query": WORDS}, "query,docid,rating\nsofa,1,1\nsofa,2,1\n", index)
    assert [(one["word"], one["also"]) for one in diagnose()["suggestions"]] == [("sofa", "couch")]


def test_a_filter_on_one_alternative_counts_only_if_it_is_what_excludes(finding):
    request = {"query": {"bool": {"should": [filtered(BY_FIELD[0]), BY_FIELD[1]]}}}
    assert finding(request, "kettle", "sold-out")["cause"] == "filtered"
    assert finding(request, "kettles", "sold-out")["cause"] == "analysis"


def test_nested_fields_phrases_and_min_score(finding):
    nested = {"path": "offers", "query": {"match": {"offers.seller": "{{query}}"}}, "inner_hits": {}}
    assert finding({"query": {"nested": nested}}, "brother", "boots")["cause"] == "analysis"
    phrase = finding({"query": {"match_phrase": {"title": "{{query}}"}}}, "tent family", "tent")
    assert (phrase["cause"], "order" in phrase["detail"]) == ("too_strict", True)
    low = finding({"query": WORDS, "min_score": 1000}, "tent", "tent")
    assert (low["cause"], "min_score" in low["detail"]) == ("too_strict", True)


def test_stop_words_are_not_lacking_unless_they_are_the_whole_query(finding):
    request = {"query": {"multi_match": WORDS["multi_match"] | {"analyzer": "stop"}}}
    assert finding(request, "and narrow deep", "couch-2")["lacks"] == ["narrow"]
    assert finding(request, "and", "couch-2")["cause"] == "analysis"


def test_routing_excludes_the_other_shards(set_up, diagnose):
    lamps = "".join(f"desk,lamp-{at},1\n" for at in range(12))
    set_up({"query": WORDS}, f"query,docid,rating\n{lamps}", routing="north")
    found = diagnose()["documents"]
    assert len(found) > 2
    assert {(one["cause"], "routing 'north'" in one["detail"]) for one in found} == {("filtered", True)}


def test_a_system_with_feedback_is_tested_on_its_expanded_request(set_up, diagnose):
    set_up(feedback={"source": "top", "fields": ["title"]})
    found = shop.causes(diagnose()["documents"])
    assert {pair: found[pair] for pair in CAUSES if pair[0] != "lamp"}.items() <= CAUSES.items()


@pytest.mark.usefixtures("needs_dense_vector")
def test_a_vector_search_is_not_guessed_at(make_index, finding):
    vector = {"type": "dense_vector", "dims": 2, "index": True, "similarity": "l2_norm"}
    products = {
        doc_id: {"title": "Boots", "vector": [at, 0], "stock": at}
        for at, doc_id in enumerate(["out", "near", "far"])
    }
    index = make_index(products, {"mappings": {"properties": {"vector": vector}}})
    knn = {"field": "vector", "query_vector": [0, 0], "k": 1, "num_candidates": 3, "filter": IN_STOCK}
    alone = {"knn": knn, "stats": ["{{query}}"]}
    assert finding(alone, "boot", "out", index=index)["cause"] == "filtered"
    assert finding(alone, "boot", "far", index=index)["cause"] == "unknown"
    hybrid = finding({"knn": knn, "query": WORDS}, "boot", "far", index=index)
    assert (hybrid["cause"], "vector search" in hybrid["detail"]) == ("analysis", True)
    retriever = {"retriever": {"standard": {"query": WORDS, "filter": IN_STOCK}}}
    assert finding(retriever, "boots", "out", index=index)["clauses"] == [IN_STOCK]
    grouped = {"retriever": {"standard": {"query": by_sales(WORDS)}}, "collapse": {"field": "family"}}
    assert finding(grouped, "mug", "mug-blue")["behind"] == "mug-red"


def test_scores_are_not_said_to_explain_an_order_that_a_later_step_made(diagnose, monkeypatch):
    rank = IndexSystem.rank

    def reranked(*arguments, **options):
        for ranking in rank(*arguments, **options):
            ranking.doc_ids[:2] = reversed(ranking.doc_ids[:2])
            yield ranking

    monkeypatch.setattr(IndexSystem, "rank", reranked)
    report = diagnose()
    assert shop.causes(report["documents"]) == CAUSES
    assert not [one for cause in report["causes"] for one in cause["examples"] if "winner" in one]
    assert "a later step reorders them" in diagnose("--query", "lamp")["notes"][0]


def test_a_function_shows_only_what_its_ranking_shows():
    ranking = [f"d{at}" for at in range(1, 21)]
    result = Sidecar(
        judgments={"q": {"d15": 1, "x": 1}}, queries={"q": "q"}, systems={"f": lambda _: ranking}
    )
    assert shop.causes(result.diagnose("f").documents) == {("q", "d15"): "outranked", ("q", "x"): "unknown"}
    assert result.diagnose("f", "q").to_dict()["request"] is None


def test_an_endpoint_with_an_index_also_shows_what_is_absent(engine_url, alias):
    url = (
        f"{engine_url}/{alias}/_search?filter_path=hits.total,hits.hits._id&q={quote('title:')}{{{{query}}}}"
    )
    systems = {"app": {"index": alias, "endpoint": {"url": url, "ids": "hits.hits._id"}}}
    judgments = {"hose": {"found": 1, "deleted": 1, "tent": 1}}
    result = Sidecar(
        judgments=judgments, queries={"hose": "hose"}, systems=systems, cluster={"url": engine_url}
    )
    assert shop.causes(result.diagnose("app").documents) == {
        ("hose", "deleted"): "absent",
        ("hose", "tent"): "unknown",
    }


def test_a_remote_index_costs_only_the_tokens(cli, set_up, sent, monkeypatch):
    monkeypatch.setattr(documents.Documents, "_any_hit", Hit("europe:products"))
    outcome = cli("diagnose", "shop", "--format", "json")
    assert shop.causes(outcome.json["documents"]) == CAUSES
    assert outcome.err.count("remote cluster") == 1
    assert not [path for _, path, _, _ in sent if "_mtermvectors" in path or "_explain" in path]


def test_the_engine_loads_the_suggestions_and_they_fix_their_queries(
    cli, set_up, diagnose, cluster, make_index
):
    set_up(judgments=shop.JUDGMENTS + '"#tent, => tents",tent,1\n')
    diagnose("--synonyms", "synonyms.txt")
    lines = Path("synonyms.txt").read_text().splitlines()
    rules = {line for line in lines if line and not line.startswith("#")}
    assert rules == {
        "boot => boot, boots",
        "taoster => taoster, toaster",
        "sofa => sofa, couch",
        "tents => tents, tent",
    }
    if "distribution" not in cluster.request("GET", "/")["version"]:
        pytest.skip("the local Elasticsearch has no synonym filter")
    analysis = {
        "filter": {"rules": {"type": "synonym_graph", "synonyms": lines}},
        "analyzer": {
            "default_search": {"tokenizer": "standard", "filter": ["lowercase", "rules"]},
            "default": {"type": "standard"},
        },
    }
    set_up(index=make_index(shop.DOCUMENTS, shop.DEFINITION | {"settings": {"analysis": analysis}}))
    left = {query for query, _ in shop.causes(diagnose()["documents"])}
    assert left == {"hose", "kettle", "mug", "acme", "waterproof tent", "lamp"}


def test_the_story_of_one_query(cli, set_up, diagnose):
    story = diagnose("--query", "LAMP")
    assert (
        story["request"]["query"]["function_score"]["query"]["bool"]["must"]["multi_match"]["query"] == "lamp"
    )
    assert story["tokens"] == {"title": ["lamp"], "text": ["lamp"]}
    scores = [result["score"] for result in story["results"]]
    assert (len(scores), scores) == (10, sorted(scores, reverse=True))
    assert {result["doc_id"]: result["grade"] for result in story["results"]}["lamp-11"] == 0
    assert shop.causes(story["documents"]) == {("lamp", "lamp"): "outranked"}
    assert (story["notes"], list(story["explanations"])) == ([], ["lamp"])
    told = tell_story(Project.open().system("shop"), Query("lamp", "lamp"), {"lamp": 1, "lamp-11": 0})
    assert json.loads(json.dumps(msgspec.to_builtins(told))) | {"format": 1} == story
    unjudged = cli("diagnose", "shop", "--query", "tent family")
    assert "no judgments" in unjudged.err
    assert "Tokens in title: [tent family]" in unjudged.out


@pytest.mark.parametrize("options", [(), ("--query", "<b>kettle</b>")])
def test_every_format_is_written_and_keeps_text_as_text(cli, set_up, options):
    set_up(judgments=shop.JUDGMENTS.replace("kettle,", "<b>kettle</b>,"))
    shown = cli("diagnose", "shop", *options, "--report", "d.html", "--report", "d.md").out
    for text in (shown, Path("d.html").read_text(), Path("d.md").read_text()):
        assert "meets the prohibited clause status:withdrawn" in text
    assert "<b>kettle" not in Path("d.html").read_text()


def test_bad_requests_are_refused_before_any_file_is_lost(cli, set_up):
    cli("diagnose", "shoq").assert_refused("did you mean 'shop'")
    cli("diagnose", "shop", "--synonyms", "judgments.csv").assert_refused("input")
    cli("diagnose", "shop", "--query", "a", "--synonyms", "s.txt").assert_refused("--query")
    set_up(feedback={"source": "marks"})
    cli("diagnose", "shop").assert_refused("marks")


def test_search_explains_and_prints_its_request(cli, set_up):
    weight = {"filter": {"term": {"family": "tent"}}, "weight": 7}
    functions = [weight, {"field_value_factor": {"field": "sales"}, "weight": 2}]
    set_up({"query": {"function_score": {"query": WORDS, "functions": functions, "boost_mode": "sum"}}})
    [result] = cli("search", "tent", "--explain", "--format", "json").json["results"]
    for part in ("title:tent", "weight for family:tent 7", "sales"):
        assert part in result["explanation"]
    assert "sum of" not in result["explanation"]
    printed = cli("search", "tent", "--request", "-s", "plain").json
    assert printed == {"query": {"multi_match": WORDS["multi_match"] | {"query": "tent"}}}


def test_evaluate_lists_the_worst_queries_and_points_here(cli, set_up):
    worst = cli("evaluate", "shop").out.partition("Worst queries")[2]
    assert ("kettle" in worst, "hose" in worst, "sidecar diagnose shop" in worst) == (True, False, True)


def test_a_comparison_gives_the_same_causes(cli, set_up):
    reasons = cli("compare", "plain", "shop", "--format", "json").json["comparisons"]["shop"]["reasons"]
    lost = {(reason["query_id"], one["doc_id"]): one["cause"] for reason in reasons for one in reason["lost"]}
    assert lost == {
        pair: CAUSES[pair] for pair in [("kettle", "sold-out"), ("kettle", "withdrawn"), ("mug", "mug-blue")]
    }


def test_the_printed_request_has_the_params_that_were_given(cli, set_up):
    set_up({"query": {"match": {"{{field}}": "{{query}}"}}})
    printed = cli("search", "tent", "--request", "--param", "field=title").json
    assert printed == {"query": {"match": {"title": "tent"}}}


def test_the_winner_is_on_the_first_page_even_if_the_request_has_a_larger_one(set_up, diagnose):
    rescore = {"window_size": 1, "query": {"rescore_query": {"match_all": {}}}}
    lamps = "".join(f"desk,lamp-{at},{int(at > 0)}\n" for at in range(12))
    request = {"query": by_sales(WORDS, boost_mode="replace"), "size": 24, "rescore": rescore}
    set_up(request, f"query,docid,rating\n{lamps}")
    [example] = diagnose()["causes"][0]["examples"]
    assert (example["doc_id"], example["winner"]["rank"]) == ("lamp-1", 1)


def test_a_judged_only_metric_counts_what_lies_below_the_depth(cli, make_index, set_up, diagnose):
    kettles = {f"k{at}": {"title": "Kettle", "sales": 200 - at} for at in range(120)}
    judgments = "query,docid,rating\nkettle,k110,0\nkettle,k115,1\nkettle,deleted,1\n"
    set_up({"query": by_sales(WORDS, boost_mode="replace")}, judgments, make_index(kettles, shop.DEFINITION))
    metric = "AP(judged_only=True)"
    report = diagnose("-m", metric)
    evaluated = cli("evaluate", "shop", "-m", metric, "--format", "json").json["systems"]["shop"]
    assert report["score"] == evaluated["mean"][metric] == 1 / 4
    stakes = {one["cause"]: one["at_stake"] for one in report["causes"]}
    assert stakes == pytest.approx({"outranked": 1 / 2 - 1 / 4, "absent": (1 + 2 / 3) / 2 - 1 / 4})


def test_a_function_that_fails_while_the_reasons_are_sought_costs_no_verdict(caplog):
    answers = [None, ["other"]]
    systems = {"old": lambda _: ["good"], "new": lambda _: answers.pop()}
    project = Sidecar(judgments={"q": {"good": 1}}, queries={"q": "q"}, systems=systems, metrics=["nDCG@10"])
    [reason] = project.compare("old", "new").to_dict()["comparisons"]["new"]["reasons"]
    assert [lost["doc_id"] for lost in reason["lost"]] == ["good"]
    assert "the reasons are incomplete" in caplog.text


def test_words_with_vowel_signs_stay_whole(make_index, set_up, diagnose):
    index = make_index({"1": {"title": "नई किताब"}, "2": {"title": "पुरानी किताब"}}, shop.DEFINITION)
    set_up({"query": WORDS}, "query,docid,rating\nपुस्तक,1,1\nपुस्तक,2,1\n", index)
    assert [(one["word"], one["also"]) for one in diagnose()["suggestions"]] == [("पुस्तक", "किताब")]
