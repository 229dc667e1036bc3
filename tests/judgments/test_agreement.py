import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from sidecar.judgments.agreement import agreement, krippendorff_alpha
from sidecar.judgments.files import merge_judgments, read_judgments

GRADES = range(5)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(GRADES), st.sampled_from(GRADES)), min_size=1))
def test_kappa_and_the_confusion_table_are_those_of_scikit_learn(pairs):
    first, second = np.array(pairs).T
    found = agreement(("a", "b"), first.astype(float), second.astype(float))
    table = confusion_matrix(first, second, labels=GRADES)
    assert found.confusion == [(row, column, table[row, column]) for row, column in np.argwhere(table)]
    if len({*first, *second}) == 1:
        assert (found.kappa, found.weighted_kappa) == (None, None)
        return
    assert found.kappa == pytest.approx(cohen_kappa_score(first, second), abs=1e-9)
    weighted = cohen_kappa_score(first, second, labels=GRADES, weights="quadratic")
    assert found.weighted_kappa == pytest.approx(weighted, abs=1e-9)


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(GRADES), min_size=1, max_size=4), min_size=1))
def test_alpha_follows_its_definition_with_missing_ratings(units):
    rows = [("q", str(doc), float(grade)) for doc, grades in enumerate(units) for grade in grades]
    found = krippendorff_alpha(pl.DataFrame(rows, ["query_id", "doc_id", "grade"], orient="row"))
    shared = [grades for grades in units if len(grades) > 1]
    values = [grade for grades in shared for grade in grades]

    def disagreement(grades):
        return sum((one - other) ** 2 for one in grades for other in grades) / (len(grades) - 1)

    if len(set(values)) < 2:
        assert found is None
    else:
        assert found == pytest.approx(1 - sum(map(disagreement, shared)) / disagreement(values), abs=1e-9)


@pytest.fixture
def sheets(write):
    ann = write("ann.csv", "query,docid,rating,rater\ntea,a,3,ann\ntea,b,0,ann\ntea,c,2,ann\n=x,d,1,ann\n")
    bo = write("bo.csv", "query,docid,rating\ntea,a,3\ntea,b,3\ntea,c,1\ntea,e,\n")
    others = write("others.csv", "query,docid,rating,rater,source\ntea,a,0,gpt,model\ntea,a,1,,mark\n")
    return ann.name, bo.name, others.name


def test_the_command_counts_compares_and_lists_disputes(cli, sheets):
    result = cli("ratings", *sheets, "--format", "json").json
    assert [(one["rater"], one["source"], one["ratings"]) for one in result["raters"]] == [
        ("ann", "person", 4),
        ("bo.csv", "person", 3),
        ("gpt", "model", 1),
        ("others.csv", "mark", 1),
    ]
    people, *with_model = result["agreement"]
    assert (people["raters"], people["pairs"]) == (["ann", "bo.csv"], 3)
    assert people["kappa"] == pytest.approx(cohen_kappa_score([3, 0, 2], [3, 3, 1]))
    assert people["leniency"] == pytest.approx(2 / 3)
    assert [one["raters"] for one in with_model] == [["ann", "gpt"], ["bo.csv", "gpt"]]
    assert [(one["doc_id"], one["spread"]) for one in result["disputes"]] == [("b", 3), ("c", 1)]
    shown = cli("ratings", *sheets).out
    assert "ann: 0, bo.csv: 3" in shown
    assert "Krippendorff" in shown


def test_a_filled_sheet_of_disputes_settles_them(cli, sheets):
    assert cli("ratings", *sheets, "--disputes", "disputes.csv").code == 0
    rows = list(csv.DictReader(Path("disputes.csv").read_text().splitlines()))
    assert [(row["query_id"], row["docid"], row["rating"]) for row in rows] == [
        ("tea", "b", ""),
        ("tea", "c", ""),
    ]
    Path("disputes.csv").write_text(Path("disputes.csv").read_text().replace("tea,b,", "tea,b,1"))
    files = (*sheets, "disputes.csv")
    grades = merge_judgments([read_judgments(Path(name)) for name in files]).grades
    assert grades.filter(doc_id="b")["grade"].item() == 1
    result = cli("ratings", *files, "--format", "json").json
    assert [one["doc_id"] for one in result["disputes"]] == ["c"]
    assert len(result["agreement"]) == 3
    cli("ratings", *sheets, "--disputes", "disputes.csv").assert_refused("not a blank sheet")
    cli("ratings", *sheets, "--disputes", "disputes.json").assert_refused("cannot settle")


def test_one_rater_has_no_agreement_and_no_dispute(cli, sheets):
    assert "cannot be measured" in cli("ratings", "ann.csv", "--disputes", "none.csv").out
    assert read_judgments(Path("none.csv")).grades.is_empty()
    cli("ratings").assert_refused("no rating")


def test_the_raters_of_a_quepid_book_keep_their_names(cli, data):
    book = data / "formats" / "quepid" / "haystack_rating_party_book.json"
    result = cli("ratings", book, "--format", "json").json
    assert "rater1@example.org" in [one["rater"] for one in result["raters"]]
    assert cli("convert", book, "book.csv").code == 0
    assert read_judgments(Path("book.csv")).grades.equals(read_judgments(book).grades)
