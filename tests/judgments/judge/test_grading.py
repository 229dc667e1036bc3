"""`judge` on a real engine, with a function as the model."""

import csv
from pathlib import Path
from uuid import uuid4

import polars as pl
import pytest

import sidecar
from sidecar.experiments.judge import Pool, grade
from sidecar.judgments.files import merge_judgments, read_judgments
from sidecar.model import Query
from sidecar.project.project import Project

KINDS = ("kettle", "lamp", "mug", "tent", "sofa", "desk")
PRODUCTS = {
    f"{kind}-{number}": {
        "sku": f"{kind}-{number}".upper(),
        "title": f"={kind} {number}",
        "rating": number % 3,
        "maker": {"name": "acme"},
        "sizes": ["S", "M"],
        "family": f"{kind}-{min(number, 7)}",
        "in_stock": number != 8,
        "popularity": 20 - number,
    }
    for kind in KINDS
    for number in range(10)
}
KEYWORD = {"type": "keyword"}
TEMPLATE = {
    "query": {
        "function_score": {
            "query": {"match": {"title": "{{query}}"}},
            "field_value_factor": {"field": "popularity"},
            "boost_mode": "replace",
        }
    },
    "collapse": {"field": "family"},
}
BY_RATING = "[document['rating'] for document in documents]"
JUDGE = ("judge", "--output", "out.csv", "--format", "json")


@pytest.fixture(scope="module")
def alias(make_index):
    name = f"sidecar-test-{uuid4().hex[:12]}"
    definition = {
        "settings": {"number_of_shards": 3, "number_of_replicas": 0},
        "mappings": {"properties": {"sku": KEYWORD, "family": KEYWORD}},
        "aliases": {name: {"filter": {"term": {"in_stock": True}}}},
    }
    make_index(PRODUCTS, definition)
    return name


@pytest.fixture
def shop(write, engine_url, alias):
    """Each query finds products 0 to 7. People graded 0 to 4 of each kind but the last, by their `rating`."""

    def configure(
        returned=None, judgments='"judgments.csv"', fields='"title", "rating", "maker.name", "sizes"'
    ):
        rows = [
            f"{kind},{kind.upper()}-{number},{number % 3}\n" for kind in KINDS[:-1] for number in range(5)
        ]
        write("judgments.csv", "query,docid,rating\n" + "".join(rows))
        write("queries.csv", "id,text\n" + "".join(f"q{place},{kind}\n" for place, kind in enumerate(KINDS)))
        write("template.json", TEMPLATE)
        module = f"grader_{uuid4().hex}"
        write(f"{module}.py", f"import numpy\ndef grade(query, documents):\n    return {returned}\n")
        function = f'function = "{module}:grade"' if returned else ""
        write(
            "sidecar.toml",
            f'judgments = [{judgments}]\nqueries = "queries.csv"\n[cluster]\nurl = "{engine_url}"\n'
            f'[systems.s]\nindex = "{alias}"\ntemplate = "template.json"\nid_field = "sku"\n'
            f"[judge]\nfields = [{fields}]\n{function}",
        )
        return Path(f"{module}.py")

    return configure


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_without_a_model_the_sheet_is_blank_and_shows_the_fields(cli, shop):
    shop()
    assert cli(*JUDGE).json["pairs"] == 5 * 3 + 8
    assert {
        "query": "kettle",
        "docid": "KETTLE-5",
        "rating": "",
        "title": "'=kettle 5",
        "other_rating": "2",
        "maker.name": "acme",
        "sizes": "S, M",
        "query_id": "q0",
    } in rows_of("out.csv")
    assert read_judgments(Path("out.csv")).grades.is_empty()
    assert cli(*JUDGE, "--limit", 2).code == 0
    assert [row["docid"] for row in rows_of("out.csv")] == ["DESK-0", "DESK-1"]
    assert cli("evaluate", "--unjudged", "sheet.csv").code == 0
    assert len(rows_of("sheet.csv")) == 15
    cli(*JUDGE, "--fill", "sheet.csv").assert_refused("[judge]")


def test_the_loop_from_unjudged_results_to_a_score(cli, shop):
    shop(BY_RATING, '"judgments.csv", "out.csv"')
    assert "s 62.5%" in cli("evaluate", "--judgments", "judgments.csv").out
    first = cli(*JUDGE, "--limit", 20).json
    assert (first["graded"], first["over_limit"], first["top_grade"]) == (20, 3, 2)
    second = cli(*JUDGE, "--limit", 20).json
    assert (second["graded"], second["asked"]) == (23, 3)
    assert (second["check"]["trust"], second["check"]["agreement"]["kappa"]) == ("usable", 1)
    system = cli("evaluate", "--format", "json").json["systems"]["s"]
    assert (system["judged"], system["sources"]) == (1, {"person": 25 / 48, "model": 23 / 48})


def test_a_lenient_model_is_called_too_poor(cli, shop):
    shop("numpy.full(len(documents), 2)")
    shown = " ".join(cli("judge", "s", "--output", "out.csv").out.split())
    assert "too poor to trust: its weighted kappa with people is 0.00 on 25 pairs" in shown
    assert "grades 1.20 higher" in shown


def test_grades_are_renewed_when_the_functions_module_changes(cli, shop):
    module = shop(BY_RATING)
    assert [cli(*JUDGE).json["asked"] for _ in range(2)] == [48, 0]
    module.write_text(module.read_text() + "# changed\n")
    assert cli(*JUDGE).json["asked"] == 48


@pytest.mark.parametrize("wrong", ["None", "3", "-1", "float('nan')", "'2'"])
def test_what_is_no_grade_stays_unjudged(cli, shop, wrong):
    shop(f"[d['rating'] or {wrong} for d in documents]")
    result = cli(*JUDGE).json
    assert (result["graded"], result["invalid"]) == (15, 8)
    assert read_judgments(Path("out.csv")).grades.height == 15


@pytest.mark.parametrize(
    ("settings", "arguments", "words"),
    [
        ({"returned": "[1]"}, (), "return a list with a grade"),
        ({"returned": "1 / 0"}, (), "ZeroDivisionError"),
        ({"returned": BY_RATING, "fields": '"titel"'}, (), "'titel'"),
        ({"returned": BY_RATING}, ("--output", "judgments.csv"), "not a model's"),
        ({"returned": BY_RATING}, ("--output", "queries.csv"), "name another file"),
        ({"returned": BY_RATING}, ("--output", "out.pdf"), ".csv"),
        ({}, ("--output", "judgments.csv"), "not a blank sheet"),
    ],
)
def test_faults_are_refused_and_nothing_is_lost(cli, shop, settings, arguments, words):
    shop(**settings)
    before = Path("judgments.csv").read_text()
    cli(*JUDGE, *arguments).assert_refused(words)
    assert (Path("judgments.csv").read_text(), Path("out.csv").exists()) == (before, False)


def test_a_sheet_is_filled_in_place_and_keeps_what_people_wrote(cli, shop, write):
    shop(BY_RATING)
    rows = "mug,MUG-5,0,ann,odd\nmug,MUG-7,,,later\nmug,MUG-8,,,out of stock\n"
    write("out.csv", f"query,docid,rating,rater,note\n{rows}")
    result = cli(*JUDGE, "--fill", "out.csv").json
    assert (result["graded"], result["missing"]) == (1, 1)
    assert [(row["rating"], row["source"], row["note"]) for row in rows_of("out.csv")] == [
        ("0", "", "odd"),
        ("1", "model", "later"),
        ("", "", "out of stock"),
    ]


def test_a_blank_quepid_book_can_be_written_again_and_filled(cli, shop):
    shop()
    assert [cli("judge", "--output", "book.json", "--limit", 1).code for _ in range(2)] == [0, 0]
    shop("[2] * len(documents)")
    assert cli(*JUDGE, "--fill", "book.json").json["graded"] == 1
    assert read_judgments(Path("out.csv")).grades.rows() == [("q5", "DESK-0", 2, "model")]


def test_filling_keeps_the_earlier_grade_of_a_pair_that_is_not_asked_again(cli, shop, write):
    shop(BY_RATING)
    write("sheet.csv", "query,docid,rating\nmug,MUG-5,\nmug,MUG-7,\n")
    write("out.csv", "query,docid,rating,rater,source\nmug,MUG-5,0,old,model\nmug,MUG-7,0,old,model\n")
    assert cli(*JUDGE, "--fill", "sheet.csv", "--limit", 1).json["over_limit"] == 1
    assert [(row["docid"], row["rating"]) for row in rows_of("out.csv")] == [("MUG-5", "2"), ("MUG-7", "0")]


def test_saved_runs_are_pooled_and_a_project_needs_no_judgments(cli, shop, write):
    shop(BY_RATING, judgments="")
    result = cli(*JUDGE, write("run.csv", "query,docid,rank\nq1,LAMP-2,1\nq1,LAMP-4,2\n"), "--top", 1).json
    assert (result["top_grade"], result["check"]["trust"]) == (3, "unchecked")
    assert read_judgments(Path("out.csv")).grades.rows() == [("q1", "LAMP-2", 2, "model")]


def test_one_call_turns_pairs_into_judgments(shop):
    shop(BY_RATING)
    project = Project.open()
    pairs = pl.DataFrame({"query_id": ["new"], "doc_id": ["MUG-5"]})
    grading = grade(project, Pool(pairs, [Query("new", "a cup")], [project.system("s")]))
    assert merge_judgments([project.judgments, grading.judgments]).grades.row(-1) == (
        "new",
        "MUG-5",
        2,
        "model",
    )


def test_from_python(shop):
    shop(BY_RATING)
    project = sidecar.Sidecar("sidecar.toml")
    assert [project.judge("s", output="out.csv").graded for _ in range(2)] == [23, 23]
    assert project.ratings("judgments.csv", "out.csv").agreement == []
