"""The sentences at the top of a page."""

from sidecar.evaluation.scores import score_runs
from sidecar.model import Judgments, Run
from sidecar.reports.evaluation import EvaluationReport

JUDGMENTS = Judgments.from_dict({"kettle": {"a": 1}, "toaster": {"a": 1}})
NEW = {"kettle": "a", "toaster": "ba"}


def page(**rankings):
    runs = [Run.from_dict(name, found) for name, found in rankings.items()]
    return EvaluationReport(score_runs(runs, JUDGMENTS, ["MRR"])).html()


def test_of_equal_systems_none_is_called_the_best():
    assert "<h1>“old” and “new” share the highest score, 0.750 on MRR.</h1>" in page(old=NEW, new=NEW)


def test_a_mean_over_only_the_queries_of_the_baseline_says_so():
    html = page(old={"kettle": "ba"}, new=NEW)
    assert "<h1>“new” scores highest, with 0.750 on MRR.</h1>" in html
    assert "new scores 1.000 against 0.500 for old, on the 1 query that old ran: 1 better" in html
