"""Tonight's run against an earlier one: the gate's verdict, and the cause of the change.

Four scores lie on the way from then to now, and each step between them changes one thing:

    the old run, old judgments -> the old run -> the old request, run today -> tonight's run
                            judgments      index                       request
"""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from sidecar.errors import SidecarError
from sidecar.evaluation.comparison import Comparison, compare_scores
from sidecar.evaluation.gate.decision import decide
from sidecar.evaluation.gate.indices import index_changes
from sidecar.evaluation.gate.margins import check_margin, is_bounded
from sidecar.evaluation.gate.rules import GateRules, MetricRule
from sidecar.evaluation.gate.unjudged import JudgedOnly
from sidecar.evaluation.gate.verdict import Verdict
from sidecar.evaluation.metrics.conventions import Conventions
from sidecar.evaluation.scores import score_runs
from sidecar.experiments.gate.gatekeeper import Gatekeeper, Ruling
from sidecar.experiments.gate.traffic import Traffic
from sidecar.model import Definition, Judgments, Query, Run
from sidecar.nightly.store.night import Cause, Change, Night
from sidecar.project.project import Project
from sidecar.systems.runner import Runner

log = logging.getLogger(__name__)


@dataclass
class Attribution:
    """Compares tonight's run of one system with earlier nights. `rulings` are by their record ids."""

    project: Project
    runner: Runner
    run: Run
    traffic: Traffic | None = None
    rulings: dict[int, Ruling] = field(default_factory=dict)
    _replays: dict[str, Run | None] = field(default_factory=dict)

    @cached_property
    def gatekeeper(self) -> Gatekeeper:
        system = self.runner.pinned(self.project.system(self.run.name))
        return Gatekeeper(self.project, self.traffic, self.run, [system])

    @cached_property
    def queries(self) -> tuple[Query, ...]:
        ran = set(self.run.rankings["query_id"])
        return tuple(query for query in self.project.queries if query.id in ran)

    def against(self, night: Night, rules: GateRules) -> Change:
        old = night.runs[self.run.name]
        replayed = self._replay(old)
        kept = night.rankings_for(old.name, self.queries)
        # A query that is new tonight gets the nearest thing to what it would have had then.
        new = (replayed or self.run).rankings.join(kept, "query_id", "anti")
        completed = pl.concat([kept, new], how="diagonal_relaxed")
        comparison = self._compare(replace(old, rankings=completed, queries=self.run.queries), rules)
        ruling = self.rulings[night.record.id] = self._rule(comparison, kept["query_id"], rules)
        verdict = ruling.verdict
        if new.height and kept.height:
            verdict = _check_shared_queries(verdict, kept["query_id"], rules)

        [candidate] = comparison.candidates
        metric, difference = next(iter(candidate.differences.items()))
        before = _mean(old, metric, night.judgments, night.record.conventions, comparison.depth)
        parts: dict[Cause, float] = {"judgments": difference.baseline - before}
        if replayed:
            between = _mean(
                replayed, metric, self.project.judgments, self.project.conventions, comparison.depth
            )
            parts |= {"request": difference.candidate - between, "index": between - difference.baseline}
        else:
            parts["request_or_index"] = difference.candidate - difference.baseline
        reasons = verdict.comparison.candidates[0].reasons
        return Change(
            record=night.record.id,
            time=night.record.time,
            outcome=verdict.outcome,
            checks=verdict.checks,
            before=before,
            after=difference.candidate,
            parts=parts,
            search=difference.change,
            lost_most=tuple(reason.text for reason in reasons),
            lost_most_ids=tuple(reason.query_id for reason in reasons),
            index_changes=tuple(index_changes(old.provenance, self.run.provenance)),
        )

    def check_comparable(self, rules: GateRules) -> None:
        """Raise whatever the rules would on tonight's run alone."""
        decide(self._compare(self.run, rules), rules, self.gatekeeper.matches)

    def _rule(self, comparison: Comparison, shared: pl.Series, rules: GateRules) -> Ruling:
        """The traffic that both nights ran is checked beside the judged queries, not in their place."""
        both_ran = set(shared)
        traffic = [query for query in self.traffic.queries if query.id in both_ran] if self.traffic else []
        if traffic:
            rules = msgspec.structs.replace(rules, rules=(MetricRule(), *rules.rules))
        return self.gatekeeper.rule(comparison, rules, traffic)

    def _compare(self, baseline: Run, rules: GateRules) -> Comparison:
        project = self.project
        baseline = replace(baseline, name=f"the earlier {baseline.name}")
        return compare_scores(
            baseline,
            [self.run],
            project.judgments,
            rules.metrics,
            project.queries,
            project.conventions,
            project.depth,
        )

    def _replay(self, old: Run) -> Run | None:
        """The old request on tonight's index; None where it is not known or no longer runs."""
        then, now = old.provenance.request, self.run.provenance.request
        if not (then and now) or then.endpoint or now.endpoint:
            return None
        request = msgspec.structs.replace(then, index=now.index)
        if request == now:
            return self.run
        key = repr(request)
        if key not in self._replays:
            self._replays[key] = self._run_again(request)
        return self._replays[key]

    def _run_again(self, request: Definition) -> Run | None:
        depth, count_hits = self.run.depth or self.project.depth, "total_hits" in self.run.rankings
        try:
            system = self.project.replay(self.run.name, request)
            [run] = self.runner.run([system], self.queries, depth, count_hits=count_hits)
        except SidecarError as error:
            log.warning("the earlier request no longer runs, so the cause is not split: %s", error)
            return None
        return run


def _mean(run: Run, metric: str, judgments: Judgments, conventions: Conventions, depth: int | None) -> float:
    evaluation = score_runs([run], judgments, [metric], (), conventions, depth)
    return evaluation.systems[run.name].mean[metric]


def _check_shared_queries(verdict: Verdict, shared: pl.Series, rules: GateRules) -> Verdict:
    """New queries cannot show what the index did, and many of them would hide a loss."""
    comparison = verdict.comparison
    assert isinstance(comparison, Comparison)
    metric = comparison.evaluation.metrics[0]
    rows = np.flatnonzero(comparison.evaluation.query_ids.is_in(shared.implode()).to_numpy())
    if not len(rows) or len(rows) == len(comparison.evaluation.query_ids):
        return verdict
    difference = comparison.candidates[0].contrast.difference(metric, rows)
    rule = f"{metric} within {rules.margin:g} on the queries of both nights"
    check = check_margin(rule, difference, rules.margin, min_queries=1, is_bounded=is_bounded(metric))
    judged_only = JudgedOnly(comparison)
    judged = judged_only.difference(difference, metric, rows)
    check = replace(judged_only.explain_margin(check, difference, judged, rules.margin), metric=metric)
    return replace(verdict, checks=(*verdict.checks, check))
