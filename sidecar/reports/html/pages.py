"""The pages of `evaluate`, `score`, `compare` and `gate`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sidecar.evaluation.comparison import Candidate, Comparison, RankingComparison, ScoredCandidate
from sidecar.evaluation.gate.verdict import Verdict
from sidecar.evaluation.statistics.differences import RISK, ROUNDING
from sidecar.evaluation.summary import RunSummary, SystemSummary
from sidecar.reports.basis import INTERVAL
from sidecar.reports.blocks import Block, Line
from sidecar.reports.html.page import ReportPage
from sidecar.reports.html.panel import MissingDocument, Panel
from sidecar.reports.origin import Origin
from sidecar.wording import counted

VERDICTS = {
    "pass": "“{candidate}” may ship.",
    "regression": "“{candidate}” should not replace “{baseline}”.",
    "inconclusive": "There is too little evidence to let “{candidate}” replace “{baseline}”.",
    "waived": "There is too little evidence for a verdict, and the settings let “{candidate}” ship.",
}


def evaluation_page(
    systems: Mapping[str, SystemSummary],
    runs: Mapping[str, RunSummary],
    blocks: Sequence[Block],
    titles: Mapping[str, str],
    origin: Origin,
) -> ReportPage:
    """Each system after the first is shown beside the first. The first block is the table of means."""
    first, *others = systems
    evaluation, metric = systems[first].evaluation, systems[first].metric
    panels = [
        Panel(name, runs[name], None if name == first else runs[first], systems[name]) for name in systems
    ]
    means = {name: system.scores.mean[metric] for name, system in systems.items()}
    best = max(means, key=means.__getitem__)
    return ReportPage(
        kind="Evaluation",
        headline=_best_score(means, best, metric),
        findings=list(_findings(panels)),
        origin=origin,
        systems=list(systems),
        panels=sorted(panels, key=lambda panel: panel.name != best),
        warnings=evaluation.warnings,
        overview=blocks[:1] if others else [],
        blocks=blocks[1:],
        evaluation=evaluation,
        queries=evaluation.queries,
        titles=titles,
    )


def comparison_page(
    comparison: RankingComparison, blocks: Sequence[Block], titles: Mapping[str, str], origin: Origin
) -> ReportPage:
    runs, baseline = comparison.summaries, comparison.baseline.name
    if isinstance(comparison, Comparison):
        evaluation, metric = comparison.evaluation, comparison.evaluation.metrics[0]
        best_first = sorted(comparison.candidates, key=lambda one: -one.differences[metric].candidate)
        summaries = {
            one.name: SystemSummary(evaluation, one.contrast.after, one.contrast) for one in best_first
        }
        panels = [Panel(name, runs[name], runs[baseline], summary) for name, summary in summaries.items()]
        headline = f"“{best_first[0].name}” {_relation(best_first[0], metric)} “{baseline}” on {metric}."
        findings = list(_findings(panels))
        blocks = [*blocks, Line(INTERVAL, "quiet")]
    else:
        panels = [Panel(one.name, runs[one.name], runs[baseline]) for one in comparison.candidates]
        headline = f"How the rankings differ from those of “{baseline}”."
        findings = [
            f"{one.name} shares {one.changes.mean('overlap'):.0%} of its first page with {baseline}."
            for one in comparison.candidates
        ]
    candidates = {one.name: one for one in comparison.candidates}
    return ReportPage(
        kind="Comparison",
        headline=headline,
        findings=findings,
        origin=origin,
        systems=list(runs),
        panels=[_with_causes(panel, candidates[panel.name]) for panel in panels],
        warnings=comparison.warnings,
        blocks=blocks,
        evaluation=comparison.evaluation if isinstance(comparison, Comparison) else None,
        queries=list(comparison.queries.values()),
        titles={**titles, **comparison.titles},
    )


def verdict_page(verdict: Verdict, page: ReportPage) -> ReportPage:
    """The page of the verdict's comparison, with the verdict on top."""
    comparison, decisive = verdict.comparison, verdict.decisive
    headline = VERDICTS["waived" if verdict.is_waived else verdict.outcome]
    return replace(
        page,
        kind="Gate",
        outcome=verdict.outcome,
        headline=headline.format(candidate=comparison.candidates[0].name, baseline=comparison.baseline.name),
        findings=[f"{decisive.rule}: {decisive.finding}."],
        panels=[replace(page.panels[0], checks=verdict.worst_first)],
    )


def _best_score(means: Mapping[str, float], best: str, metric: str) -> str:
    score = f"{means[best]:.3f} on {metric}"
    if len(means) == 1:
        return f"“{best}” scores {score}."
    tied = [f"“{name}”" for name, mean in means.items() if means[best] - mean <= ROUNDING]
    if len(tied) > 1:
        return f"{' and '.join(tied)} share the highest score, {score}."
    return f"“{best}” scores highest, with {score}."


def _with_causes(panel: Panel, candidate: Candidate) -> Panel:
    """A comparison diagnoses only the queries that it gives as reasons."""
    missing = defaultdict(list)
    for reason in candidate.reasons:
        for lost in reason.lost:
            if lost.cause:
                missing[reason.query_id].append(MissingDocument(lost.doc_id, lost.cause, lost.detail or ""))
    if not missing:
        return panel
    note = (
        f"The Cause filter covers {counted(len(missing))} only. `sidecar diagnose` finds the causes for all."
    )
    return replace(panel, missing=missing, filter_note=note)


def _relation(candidate: ScoredCandidate, metric: str) -> str:
    """The words between the two names. They follow the test, which allows for the number of candidates."""
    difference = candidate.differences[metric]
    if not difference.sample.any():
        return "scores the same as"
    if metric in candidate.tests and candidate.tests[metric].corrected_p < RISK:
        return "is better than" if difference.change.mean > 0 else "is worse than"
    return "is not clearly different from"


def _findings(panels: Sequence[Panel]) -> Iterator[str]:
    for panel in panels:
        if panel.before and panel.summary and (difference := panel.summary.difference):
            baseline = panel.before.label
            if len(panel.summary.scores.per_query) > len(difference):
                baseline += f", on the {counted(len(difference))} that {baseline} ran"
            yield (
                f"{panel.name} scores {difference.candidate:.3f} against {difference.baseline:.3f} for "
                f"{baseline}: {difference.wins:,} better, {difference.losses:,} worse, "
                f"{difference.ties:,} the same."
            )
