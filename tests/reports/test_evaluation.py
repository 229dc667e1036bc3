import json
from dataclasses import replace

import polars as pl
import pytest

from sidecar.evaluation.scores import score_runs
from sidecar.model import Judgments, Query, Run
from sidecar.reports.basis import CLICK_BIAS
from sidecar.reports.evaluation import EvaluationReport
from sidecar.reports.render import render

JUDGMENTS = Judgments.from_dict({"1": {"a": 1}, "2": {"a": 1}, "3": {"a": 0}, "=4": {"a": 1}})
RUN = Run.from_dict("live", {"1": "a", "2": "xa", "3": "", "5": "a"}, depth=20)
TIMED = replace(RUN, rankings=RUN.rankings.with_columns(took_ms=pl.Series([10.0, 20.0, 30.0, 110.0])))
QUERIES = [Query("1", "one", tags=("head", "brand"), weight=7), Query("2", "two", tags=("brand",))]


def show(format, run=RUN, judgments=JUDGMENTS, queries=()):
    return render(EvaluationReport(score_runs([run], judgments, ["MRR"], queries)), format)


def test_json_holds_the_scores_and_what_they_stand_on():
    result = json.loads(show("json"))
    counts = ["format", "queries", "depth", "queries_left_out", "queries_without_relevant"]
    assert [result[key] for key in counts] == [1, 4, 20, 1, 1]
    assert result["systems"]["live"] == {
        "mean": {"MRR": 0.375},
        "interval": {"MRR": pytest.approx([-0.38674, 1.13674], abs=1e-5)},
        "depth": 20,
        "queries_missing": 1,
        "judged": 2 / 3,
        "sources": {"person": 1},
        "efficiency": {"zero_result_rate": 0.25},
        "per_query": {"1": {"MRR": 1}, "2": {"MRR": 0.5}, "3": {"MRR": 0}, "=4": {"MRR": 0}},
    }


def test_json_adds_weights_tags_and_latency_where_there_are_any():
    system = json.loads(show("json", TIMED, queries=QUERIES))["systems"]["live"]
    assert system["weighted"]["mean"] == {"MRR": 0.75}
    assert system["by_tag"]["brand"]["mean"] == {"MRR": 0.75}
    assert system["by_tag"]["head"] == {"queries": 1, "mean": {"MRR": 1}, "interval": {"MRR": None}}
    assert system["efficiency"] == pytest.approx(
        {"zero_result_rate": 0.25, "p50_ms": 25, "p95_ms": 98, "p99_ms": 107.6}
    )


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_text_states_the_depth_the_counts_and_the_cost(format):
    text = show(format, TIMED, queries=QUERIES)
    stated = [
        "0.3750 ±0.7617",
        "4 queries at depth 20",
        "no judgment to score by: 1 query",
        "in the judgments: 1 query",
        "missing from live: 1 query",
        "Weighted",
        "brand",
        "25.0%",
        "p95 ms",
    ]
    assert [phrase for phrase in stated if phrase not in text] == []


def test_text_leaves_out_what_was_not_measured():
    text = show("table")
    assert [phrase for phrase in ["Weighted", "By tag", "p95", "clicks"] if phrase in text] == []


@pytest.mark.parametrize("format", ["table", "markdown", "json"])
def test_judgments_from_clicks_come_with_their_bias(format):
    assert CLICK_BIAS in show(
        format, judgments=Judgments(JUDGMENTS.grades.with_columns(source=pl.lit("clicks")))
    )


def test_csv_has_a_row_a_query_and_no_formula():
    header, first, *_, last = show("csv").splitlines()
    assert (header, first) == ("system,query_id,MRR,depth", "live,1,1.0,20")
    assert last.startswith("live,'=4,")
