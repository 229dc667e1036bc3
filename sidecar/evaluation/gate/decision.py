"""Every rule checked on one candidate. A rule that cannot be measured is an error, never a pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.comparison import REASONS, Comparison, RankingComparison
from sidecar.evaluation.gate.assertions import Matches, check_assertion
from sidecar.evaluation.gate.indices import index_doubts
from sidecar.evaluation.gate.limits import check_limits
from sidecar.evaluation.gate.margins import check_margin, is_bounded, require_enough
from sidecar.evaluation.gate.rules import GateRules, MetricRule
from sidecar.evaluation.gate.unjudged import JudgedOnly
from sidecar.evaluation.gate.verdict import Check, Verdict, limit_check
from sidecar.evaluation.metrics.metric import parse_metric
from sidecar.evaluation.scores import Evaluation
from sidecar.evaluation.statistics.differences import ROUNDING, Difference
from sidecar.model import Integers
from sidecar.wording import counted, suggest

LEAST_JUDGED = 0.01


def decide(
    comparison: RankingComparison,
    rules: GateRules,
    matches: Matches | None = None,
    traffic: Check | None = None,
) -> Verdict:
    """The verdict on the only candidate. If it is scored, it must be on at least `rules.metrics`.

    A check on the `traffic` takes the place of the main margin.
    """
    [candidate] = comparison.candidates
    checks = [traffic] if traffic else []
    metric_rules = rules.beyond_the_margin() if traffic else rules.metric_rules()
    if isinstance(comparison, Comparison):
        checks += _check_metrics(comparison, rules, metric_rules)
    else:
        require_no_judgments_needed(rules, has_traffic=traffic is not None)
        if all(summary.efficiency.zero_result_rate == 1 for summary in comparison.summaries.values()):
            raise InputError("neither side has a result for any query: check the requests and the index")
    checks += check_limits(comparison, candidate, rules.limits)
    for assertion in rules.assertions:
        checks += check_assertion(comparison, assertion, matches or {})
    doubts = index_doubts(comparison.baseline, candidate.run, rules.limits.max_documents_lost)
    comparison = replace(comparison, notes=(*comparison.notes, *doubts))
    if shown := _showing_failures(checks, str(parse_metric(rules.metric))):
        reasons = tuple(comparison.reason(candidate.run, query_id, metric) for query_id, metric in shown)
        comparison = replace(comparison, candidates=(replace(candidate, reasons=reasons),))
    return Verdict(comparison, tuple(checks), rules.inconclusive == "pass")


def require_no_judgments_needed(rules: GateRules, *, has_traffic: bool = False) -> None:
    if has_traffic:
        if rules.beyond_the_margin():
            raise SettingsError(
                "a floor and [[gate.rules]] read judged queries, apart from the traffic's sheets: "
                "set `judgments`, or remove these rules"
            )
        return
    if rules.metric_rules() != GateRules().metric_rules():
        raise SettingsError(
            "the gate has rules on metrics but no judgments: set `judgments`, "
            "or keep only [gate.limits] and [[gate.assertions]]"
        )
    if not (rules.limits.read_queries or rules.assertions):
        raise SettingsError(
            "the gate has nothing to check: set `judgments` or `gate.traffic`, "
            "or add [gate.limits] or [[gate.assertions]] to the settings"
        )


@dataclass(frozen=True)
class _Slice:
    """The queries that one rule reads. `judged` includes those that no side ran; `rows` does not."""

    rule: MetricRule
    label: str
    metric: str
    judged: Integers
    rows: Integers
    weighted: bool = False


def _check_metrics(comparison: Comparison, rules: GateRules, chosen: Sequence[MetricRule]) -> Iterator[Check]:
    if max(comparison.judged.values()) < LEAST_JUDGED:
        raise InputError(
            f"under {LEAST_JUDGED:.0%} of the top {comparison.top} results of either side are judged, so the "
            "judgments do not fit these results: check id_field and the index, or judge again"
        )
    contrast = comparison.candidates[0].contrast
    slices = list(_slices(comparison.evaluation, contrast.rows, rules, chosen))
    alarms = sum(part.rule.margin is not None for part in slices)
    judged_only = JudgedOnly(comparison)
    for part in slices:
        difference = contrast.difference(part.metric, part.rows, weighted=part.weighted)
        _require_scores(part, difference)
        judged = judged_only.difference(difference, part.metric, part.rows)
        least = part.rule.min_queries or rules.min_queries
        checks = []
        if (margin := part.rule.margin) is not None:
            rule = f"{part.label} within {margin:g}"
            check = check_margin(rule, difference, margin, least, alarms, is_bounded=is_bounded(part.metric))
            checks.append(judged_only.explain_margin(check, difference, judged, margin))
        if (floor := part.rule.floor) is not None:
            whole = contrast.difference(part.metric, part.judged, weighted=part.weighted)
            check = require_enough(_check_floor(part.label, whole, floor), len(difference), least)
            checks.append(judged_only.explain_floor(check, difference, judged, floor - whole.baseline))
        losers = tuple(contrast.moves(difference, part.rows, -1))[:REASONS]
        yield from (replace(check, query_ids=losers, metric=part.metric) for check in checks)


def _slices(
    evaluation: Evaluation, ran: Integers, rules: GateRules, chosen: Sequence[MetricRule]
) -> Iterator[_Slice]:
    """Where weights differ, a rule is checked both ways, so that neither head nor tail hides the other."""
    tags, weights = evaluation.tags, evaluation.weights
    for rule in dict.fromkeys(chosen):
        label = metric = str(parse_metric(rule.metric or rules.metric))
        judged: Integers = np.arange(len(evaluation.query_ids))
        if rule.tag is not None:
            if rule.tag not in tags:
                raise SettingsError(
                    f"no judged query has the tag {rule.tag!r} of a gate rule: {suggest(rule.tag, tags)}"
                )
            label, judged = f"{metric} on {rule.tag!r}", tags[rule.tag]
        rows = np.intersect1d(judged, ran, assume_unique=True)
        if not len(rows):
            raise InputError(f"neither side ran a query with the tag {rule.tag!r}: run them again")
        yield _Slice(rule, label, metric, judged, rows)
        if rules.weighted and weights is not None and np.ptp(weights[rows]):
            yield _Slice(rule, f"weighted {label}", metric, judged, rows, weighted=True)


def _require_scores(part: _Slice, difference: Difference) -> None:
    if not (difference.before.any() or difference.after.any()):
        raise InputError(
            f"{part.label} is 0 for every query on both sides, so it can show no change: "
            "check the grades, relevant_from and the requests"
        )


def _check_floor(label: str, difference: Difference, floor: float) -> Check:
    finding = f"{difference.candidate:.4f} over {counted(len(difference))}, was {difference.baseline:.4f}"
    passes = difference.candidate >= floor - ROUNDING
    return limit_check(f"{label} at least {floor:g}", passes, finding)


def _showing_failures(checks: Sequence[Check], main_metric: str) -> list[tuple[str, str]]:
    """Queries from each failed check in turn, so that a long list does not crowd out an assertion."""
    failed = [check for check in checks if check.outcome == "regression"]
    failed = failed or [check for check in checks if check.outcome == "inconclusive"]
    shown: dict[str, str] = {}
    for place in range(REASONS):
        for check in failed:
            for query_id in check.query_ids[place : place + 1]:
                shown.setdefault(query_id, check.metric or main_metric)
    return list(islice(shown.items(), REASONS))
