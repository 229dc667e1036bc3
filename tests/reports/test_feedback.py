from dataclasses import replace

import polars as pl
import pytest

from sidecar.evaluation.scores import score_runs
from sidecar.feedback.effects import feedback_effects
from sidecar.model import MEASUREMENTS, Definition, Judgments, Provenance, Run
from sidecar.reports.evaluation import EvaluationReport
from sidecar.reports.feedback import feedback_blocks

JUDGMENTS = Judgments.from_dict({query: {"a": 1} for query in ("up", "found", "down", "same")})


def run(name, rankings, request, **columns):
    made = Run.from_dict(name, dict(zip(JUDGMENTS.query_ids, rankings, strict=True)), 10)
    measured = [pl.Series(key, values, MEASUREMENTS[key]) for key, values in columns.items()]
    return replace(
        made, rankings=made.rankings.with_columns(measured), provenance=Provenance(Definition(**request))
    )


OTHER = run("other", ["a"] * 4, {"index": "old"})
PLAIN = run("plain", ["xa", "x", "a", "a"], {"index": "shop"}, took_ms=[1] * 4)
EXPANDED = run(
    "expanded",
    ["a", "xa", "xya", "a"],
    {"index": "shop", "feedback": {}},
    took_ms=[3, 4, 4, 90],
    drift=[0.5, 0.5, 0.6, 0],
    added_terms=[[{"field": "text", "text": "steel", "weight": 1.0}]] * 3 + [[]],
)


def scored(*runs):
    return score_runs(runs, JUDGMENTS, ["nDCG@10", "AP"])


def blocks(*runs):
    evaluation = scored(*runs)
    return list(feedback_blocks(evaluation, dict(feedback_effects(evaluation))))


def test_a_system_is_set_against_its_twin_without_feedback():
    effect = EvaluationReport(scored(OTHER, PLAIN, EXPANDED)).json()["systems"]["expanded"]["feedback"]
    against = effect.against
    assert (effect.expanded, effect.drift) == (3, pytest.approx(0.4))
    assert (against.baseline, against.metric) == ("plain", "AP")
    assert (against.helped, against.hurt, against.unchanged, against.badly_hurt) == (2, 1, 1, 1)
    assert (against.robustness_index, against.recall_change, against.extra_ms) == (0.25, 0.25, 3)


def test_the_tables_show_the_figures_and_the_terms():
    figures, _, examples = blocks(PLAIN, EXPANDED)
    assert figures.rows == [["expanded", "plain", "2", "1", "1", "+0.25", "+0.2500", "40%", "+3"]]
    assert examples.rows[-1] == ["down", "steel", "1.0000", "0.3333"]


def test_without_a_plain_system_there_is_no_comparison():
    [line] = blocks(EXPANDED)
    assert "added terms to 3 of 4 queries" in line.text


def test_without_feedback_there_is_nothing():
    assert blocks(PLAIN) == []
