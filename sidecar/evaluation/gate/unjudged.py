"""How much of a difference rests on unjudged results, which every metric counts as not relevant."""

from dataclasses import dataclass, replace
from functools import cached_property

from sidecar.evaluation.comparison import Comparison
from sidecar.evaluation.gate.indices import only_gained_documents
from sidecar.evaluation.gate.margins import margin_outcome
from sidecar.evaluation.gate.verdict import Check
from sidecar.evaluation.metrics.graded import Graded, Grader
from sidecar.evaluation.metrics.metric import parse_metric
from sidecar.evaluation.statistics.differences import ROUNDING, Difference
from sidecar.model import Integers, Run

SHOWN = 0.00005
"""A smaller figure is printed as 0."""


@dataclass(frozen=True)
class JudgedOnly:
    """The two sides of a comparison as if they had returned no unjudged result."""

    comparison: Comparison

    @cached_property
    def documents_were_added(self) -> bool:
        """Whether that is all that changed, so that the new results may be new documents."""
        baseline, candidate = self.comparison.runs
        return only_gained_documents(baseline.provenance, candidate.provenance)

    def difference(self, whole: Difference, metric: str, rows: Integers) -> Difference:
        """What remains of the `whole` difference of these rows."""
        evaluation, parsed = self.comparison.evaluation, parse_metric(metric)
        if whole.hit_counts is not None or parsed.skips_unjudged:
            return whole
        if self.documents_were_added:
            sides = self._with_displaced
        else:
            reach = parsed.reach(evaluation.depth)
            sides = [evaluation.systems[run.name].hits.cut(reach) for run in self.comparison.runs]
        before, after = (evaluation.measure(parsed, hits.condensed(), evaluation.depth) for hits in sides)
        return replace(whole, before=before[rows], after=after[rows])

    @cached_property
    def _with_displaced(self) -> list[Graded]:
        """Both sides at one depth, with the results that new ones pushed off the end of the candidate."""
        evaluation = self.comparison.evaluation
        depth = min(run.depth or evaluation.depth for run in self.comparison.runs)
        baseline, candidate = (run.cut(depth) for run in self.comparison.runs)
        earlier = baseline.to_dict()
        rankings = {
            query_id: [*now, *_displaced(earlier.get(query_id, []), now)] if len(now) == depth else now
            for query_id, now in candidate.to_dict().items()
        }
        grader = Grader(evaluation.judgments, evaluation.query_ids)
        return [grader.grade(run)[0] for run in (baseline, Run.from_dict(candidate.name, rankings))]

    def explain_margin(self, check: Check, whole: Difference, judged: Difference, margin: float) -> Check:
        return self._explain(
            check, whole, judged, loss_remains=margin_outcome(judged, margin) == "regression"
        )

    def explain_floor(self, check: Check, whole: Difference, judged: Difference, needed: float) -> Check:
        """`needed` is the difference at which the candidate meets the floor."""
        return self._explain(check, whole, judged, loss_remains=judged.change.mean < needed - ROUNDING)

    def _explain(self, check: Check, whole: Difference, judged: Difference, *, loss_remains: bool) -> Check:
        """The check with its share of unjudged results, or inconclusive if new documents are all its loss."""
        unjudged = whole.change.mean - judged.change.mean
        is_loss = check.outcome != "pass" and max(whole.change.mean, unjudged) < -SHOWN
        if is_loss and self.documents_were_added and not loss_remains:
            fate = "disappears" if judged.change.mean > whole.change.mean / 2 else "is not certain"
            finding = (
                f"new results are unjudged; grade these. Documents were added, and the loss of "
                f"{-whole.change.mean:.4f} {fate} among the judged documents alone "
                f"({judged.change.mean:+.4f})"
            )
            return Check(check.rule, "inconclusive", finding, unjudged=unjudged, needs_grades=True)
        if whole.hit_counts is not None or not whole.sample.any():
            return replace(check, unjudged=0.0)
        share = f"{unjudged:+.4f}" if abs(unjudged) >= SHOWN else "none"
        finding = f"{check.finding}; {share} of the difference rests on unjudged results"
        return replace(check, finding=finding, unjudged=unjudged)


def _displaced(before: list[str], after: list[str]) -> list[str]:
    """The end of the earlier ranking, from below the last of its results that is still there."""
    kept = set(after)
    last_kept = max((rank for rank, doc_id in enumerate(before, 1) if doc_id in kept), default=0)
    return before[last_kept:]
