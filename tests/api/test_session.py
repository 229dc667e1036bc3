from pathlib import Path

import numpy as np
import pandas
import polars as pl
import pytest

import sidecar

JUDGMENTS = {f"q{number}": {"a": 1, "b": 0} for number in range(30)}
GOOD = {query: ["a", "b"] for query in JUDGMENTS}
BAD = {query: ["b", "a"] for query in JUDGMENTS}


def test_every_public_name_exists():
    assert all(getattr(sidecar, name).__name__ == name for name in sidecar.__all__)


@pytest.mark.parametrize(
    "run",
    [
        {"q": ["7", "007"]},
        {"q": {"007": 0.1, "7": 0.9}},
        pl.DataFrame({"query": ["q", "q"], "docid": ["007", "7"], "rank": [2, 1]}),
    ],
)
@pytest.mark.parametrize(
    "judgments", [{"q": {"007": 1}}, pl.DataFrame({"query_id": ["q"], "doc_id": ["007"], "grade": [1]})]
)
def test_dicts_and_frames_give_the_same_score(judgments, run):
    result = sidecar.score(judgments, run, metrics=["MRR"])
    assert result.mean == {"run": {"MRR": 0.5}}
    assert result.per_query.rows() == [("run", "q", 0.5)]


def test_pandas_frames():
    judgments = pandas.DataFrame({"qid": [1, 1], "docno": ["a", "b"], "label": [1, None]})
    assert sidecar.score(judgments, {1: ["b", "a"]}, metrics=["Judged@2"]).mean["run"] == {"Judged@2": 0.5}


def test_compare_and_gate():
    assert (
        sidecar.compare(GOOD, BAD, judgments=JUDGMENTS, metrics=["MRR"]).differences["difference"][0] == -0.5
    )
    failed = sidecar.gate(GOOD, BAD, judgments=JUDGMENTS)
    assert (bool(failed), failed.verdict, failed.to_dict()["verdict"]) == (False, "regression", "regression")
    assert "Regression" in repr(failed) and "<testsuite" in failed.render("junit")
    assert sidecar.gate(GOOD, BAD, judgments=JUDGMENTS, gate={"margin": 0.9})


def test_a_function_is_a_system(tmp_path):
    result = sidecar.evaluate(
        judgments={"1": {"KETTLE": 1}},
        queries={"1": "kettle"},
        systems={"mine": lambda text: {text.upper(): 0.1, "x": 0.9}},
    )
    result.save_runs(tmp_path)
    assert sidecar.score({"1": {"KETTLE": 1}}, tmp_path / "mine.jsonl").mean == result.mean
    assert result.mean["mine"]["MRR"] == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sidecar.score({"q": {"a": "good"}}, GOOD), "good"),
        (lambda: sidecar.score(JUDGMENTS, {"q0": "a"}), "list of ids"),
        (lambda: sidecar.score(JUDGMENTS, GOOD, metric=["AP"]), "did you mean 'metrics'"),
        (
            lambda: sidecar.evaluate(judgments=JUDGMENTS, systems={"f": lambda text: [{"_id": "a"}]}),
            "list of ids",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(sidecar.SidecarError, match=message):
        call()


DEEP = {"kettle": [*(f"other{rank}" for rank in range(149)), "good", *(f"last{rank}" for rank in range(50))]}
ONE_RELEVANT = {"kettle": {"good": 1}}


@pytest.mark.parametrize(("depth", "mrr"), [(None, 1 / 150), (5, 0), (100, 0), (200, 1 / 150)])
def test_a_depth_that_is_given_counts_even_if_it_is_the_default(depth, mrr):
    settings = {"depth": depth, "metrics": ["MRR"]}
    assert sidecar.score(ONE_RELEVANT, DEEP, **settings).mean["run"]["MRR"] == pytest.approx(mrr)
    compared = sidecar.compare(DEEP, DEEP, judgments=ONE_RELEVANT, **settings).to_dict()
    assert compared["depth"] == (depth or 200)
    assert compared["systems"]["candidate"]["mean"]["MRR"] == pytest.approx(mrr)


def test_the_functions_take_the_options_of_the_methods():
    assert (
        sidecar.compare(DEEP, DEEP, judgments=ONE_RELEVANT, test="permutation").to_dict()["test"]
        == "permutation"
    )


def test_a_message_names_the_option_only_on_the_command_line(cli, write):
    judgments = write("judgments.csv", "query,docid,title\nkettle,p1,Kettle\n")
    run = write("run.txt", "kettle Q0 p1 1 2 run\n")
    with pytest.raises(sidecar.InputError, match=r"add grade=NAME to `files\.columns`$"):
        sidecar.score(judgments, run)
    cli("score", judgments, run).assert_refused("add grade=NAME to `files.columns` (--column)")


def test_doctor_and_nightly_give_what_the_commands_give(cli, configure):
    configure()
    shop = sidecar.Sidecar("sidecar.toml")
    assert shop.doctor()
    assert shop.doctor().to_dict() == cli("doctor", "--format", "json").json
    night = shop.nightly("pages")
    assert night
    assert night.to_dict() == cli("report", "--format", "json").json
    assert Path("pages/index.html").is_file()
    configure('fields = ["titel"]')
    assert not sidecar.Sidecar("sidecar.toml").doctor()


@pytest.mark.parametrize("job", [sidecar.compare, sidecar.gate])
def test_a_comparison_writes_the_unjudged_results_but_not_over_its_judgments(write, job):
    judgments = write("j.csv", "query,docid,rating\nkettle,p1,1\nmug,p7,1\n")
    old, new = {"kettle": ["p1"], "mug": ["p7"]}, {"kettle": ["p2", "p1"], "mug": ["p7"]}
    job(old, new, judgments=judgments, unjudged="sheet.csv")
    assert "p2" in Path("sheet.csv").read_text()
    with pytest.raises(sidecar.InputError):
        job(old, new, judgments=judgments, unjudged=judgments)


def test_numpy_numbers_are_settings():
    assert sidecar.gate(GOOD, BAD, judgments=JUDGMENTS, gate={"margin": np.float64(0.9)}, depth=np.int64(10))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"judgments": {"q": ["a"]}}, "the judgments of 'q' must be a dict from document ids to grades"),
        ({"queries": [7]}, "must be a string, not 7"),
        ({"queries": {"q": None}}, "must be a string, not None"),
        ({"depth": range(3)}, r"a setting cannot be range\(0, 3\)"),
        ({"systems": {"shop": "products"}}, "systems.shop must be a table"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(keywords, cause):
    with pytest.raises(sidecar.SidecarError, match=cause):
        sidecar.Sidecar(**keywords)


def test_a_scored_run_is_not_saved_over_another_that_was_read(tmp_path):
    sidecar.Sidecar(judgments=JUDGMENTS).score(good=GOOD, bad=BAD).save_runs(tmp_path)
    good = (tmp_path / "good.jsonl").read_bytes()
    result = sidecar.Sidecar(judgments=JUDGMENTS).score(old=tmp_path / "good.jsonl", good=BAD)
    with pytest.raises(sidecar.InputError, match="would be overwritten"):
        result.save_runs(tmp_path)
    assert (tmp_path / "good.jsonl").read_bytes() == good


def test_doctor_runs_a_function_on_queries_from_the_whole_set():
    queries = [f"{kind} {number}" for kind in ("head", "tail") for number in range(20)]
    systems = {"mine": lambda text: ["a"] if text.startswith("head") else []}
    found = sidecar.Sidecar(queries=queries, systems=systems).doctor().findings[-1]
    assert (found.subject, found.status, found.detail) == ("mine", "ok", "10 of 20 sample queries have hits")


def test_a_change_in_the_judged_share_is_not_said_to_be_free_of_unjudged_results():
    new = {query: ["a", "new"] for query in JUDGMENTS}
    result = sidecar.gate(GOOD, new, judgments=JUDGMENTS, gate={"metric": "Judged@2"})
    assert result.sentence.endswith("1.0000 to 0.5000 (-0.5000) over 30 queries, at best -0.5000.")


def test_grades_are_asked_for_only_where_they_could_settle_the_verdict(write):
    rules = {"traffic": write("traffic.txt", "\n".join(GOOD))}
    assert "people to grade" in sidecar.gate(GOOD, BAD, gate=rules).render()
    rules["assertions"] = [{"query": "q0", "document": "a", "top": 1}]
    broken = sidecar.gate(GOOD, BAD, gate=rules)
    assert broken.verdict == "regression"
    assert "people to grade" not in broken.render()
