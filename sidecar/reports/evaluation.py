"""The result of `evaluate` and `score`."""

import logging
from collections.abc import Iterator
from shlex import quote

import numpy as np
from msgspec.structs import asdict

from sidecar.evaluation.comparison import REASONS
from sidecar.evaluation.scores import Evaluation
from sidecar.evaluation.sources import count_by_source, shares_by_source
from sidecar.evaluation.summary import Estimates, SystemSummary, per_query, summarise_runs, summarise_systems
from sidecar.feedback.effects import feedback_effects
from sidecar.model import Json
from sidecar.reports.basis import CLICK_BIAS, basis
from sidecar.reports.blocks import JSON_FORMAT, Block, Line, Report, Table, Titles, figure_table
from sidecar.reports.feedback import feedback_blocks
from sidecar.reports.origin import Origin
from sidecar.reports.reasons import query_name

WORST_QUERIES = 5
EFFICIENCY_COLUMNS = {
    "zero_result_rate": ("Zero results", ".1%"),
    **{f"p{percent}_ms": (f"p{percent} ms", ",.0f") for percent in (50, 95, 99)},
}


class EvaluationReport(Report):
    def __init__(
        self,
        evaluation: Evaluation,
        titles: Titles = dict,
        *,
        is_live: bool = False,
        origin: Origin | None = None,
    ) -> None:
        self.origin = origin
        self.is_live = is_live
        self.evaluation = evaluation
        self.titles = titles
        self._systems = summarise_systems(evaluation)
        self._runs = summarise_runs(evaluation)
        self._effects = dict(feedback_effects(evaluation))

    def blocks(self) -> Iterator[Block]:
        evaluation, systems = self.evaluation, self._systems.items()
        columns = ["System", *evaluation.metrics]
        yield Table("", columns, [[name, *_cells(system.means)] for name, system in systems])
        yield from basis(evaluation)
        if evaluation.weights is not None:
            rows = [[name, *_cells(system.weighted)] for name, system in systems]
            yield Table("Weighted by query frequency", columns, rows)
        if evaluation.tags:
            rows = [
                [tag, name, f"{len(tagged):,}", *_cells(system.by_tag[tag])]
                for tag, tagged in evaluation.tags.items()
                for name, system in systems
            ]
            yield Table("By tag", ["Tag", "System", "Queries", *evaluation.metrics], rows, labels=2)
        costs = {name: asdict(run.efficiency) for name, run in self._runs.items()}
        if any(cost["zero_result_rate"] or cost["p50_ms"] is not None for cost in costs.values()):
            yield figure_table("Efficiency", "System", costs, EFFICIENCY_COLUMNS)
        yield from feedback_blocks(evaluation, self._effects)
        if self.is_live:
            yield from _worst_queries(evaluation)

    def json(self) -> Json:
        evaluation = self.evaluation
        warnings = list(evaluation.warnings)
        if evaluation.judgments.from_clicks:
            warnings.append(CLICK_BIAS)
        return {
            "format": JSON_FORMAT,
            "queries": len(evaluation.query_ids),
            "depth": evaluation.depth,
            "queries_left_out": len(evaluation.left_out),
            "queries_without_relevant": len(evaluation.nothing_relevant),
            "judgments_by_source": count_by_source(evaluation.judgments.grades),
            "conventions": evaluation.conventions,
            "warnings": warnings,
            "systems": {name: self._system(name, system) for name, system in self._systems.items()},
        }

    def csv(self) -> str:
        from sidecar.formats.tables.delimited import to_csv

        # A line that is not a row would break a spreadsheet's columns.
        for line in basis(self.evaluation, with_intervals=False):
            logging.getLogger(__name__).info(line.text)
        return to_csv(per_query(self.evaluation))

    def html(self) -> str:
        from sidecar.reports.html.pages import evaluation_page

        origin = self.origin or Origin.now()
        return evaluation_page(self._systems, self._runs, list(self.blocks()), self.titles(), origin).draw()

    def _system(self, name: str, system: SystemSummary) -> Json:
        evaluation, scores = self.evaluation, system.scores
        found = _means(system.means)
        found |= {"depth": scores.depth, "queries_missing": len(scores.missing)}
        found["judged"] = scores.judged_share()
        found["sources"] = shares_by_source(scores, evaluation.judgments)
        found["efficiency"] = self._runs[name].efficiency
        found |= breakdown(system)
        if effect := self._effects.get(name):
            found["feedback"] = effect
        values = scores.per_query.drop("query_id").to_struct().to_list()
        return found | {"per_query": dict(zip(evaluation.query_ids.to_list(), values, strict=True))}


def breakdown(system: SystemSummary) -> Json:
    """For JSON, a system's figures by weight, by tag and against its baseline, where it has those."""
    evaluation, found = system.evaluation, {}
    if evaluation.weights is not None:
        found["weighted"] = _means(system.weighted)
    if evaluation.tags:
        found["by_tag"] = {
            tag: {"queries": len(rows), **_means(system.by_tag[tag])} for tag, rows in evaluation.tags.items()
        }
    if system.changes:
        found["change"] = _change(system)
    return found


def _change(system: SystemSummary) -> Json:
    found = _means(system.changes)
    found |= {"lost_most": system.moved(-1)[:REASONS], "gained_most": system.moved(1)[:REASONS]}
    if difference := system.difference:
        found |= {"wins": difference.wins, "ties": difference.ties, "losses": difference.losses}
        by_tag = {tag: system.tag_change(tag) for tag in system.evaluation.tags}
        found["by_tag"] = {tag: change.mean for tag, change in by_tag.items() if change}
    return found


def _worst_queries(evaluation: Evaluation) -> Iterator[Block]:
    """The lowest scores in the first metric, frequent queries first, among those that could score."""
    metric, query_ids = evaluation.metrics[0], evaluation.query_ids
    could_score = ~query_ids.is_in(evaluation.nothing_relevant.implode()).to_numpy()
    weights = np.ones(len(query_ids)) if evaluation.weights is None else evaluation.weights
    rows = []
    for name, scores in evaluation.systems.items():
        values = scores.values(metric)
        order = np.lexsort((-weights, values))
        worst = order[(could_score & (values < 1))[order]][:WORST_QUERIES]
        for query_id, value in zip(query_ids.gather(worst), values[worst], strict=True):
            rows.append([name, query_name(query_id, evaluation.text(query_id)), f"{value:.4f}"])
    if rows:
        yield Table("Worst queries", ["System", "Query", metric], rows, labels=2)
        yield Line(f"`sidecar diagnose {quote(rows[0][0])}` says why the worst queries fail.", "quiet")


def _means(estimates: Estimates) -> Json:
    return {
        "mean": {name: value.mean for name, value in estimates.items()},
        "interval": {
            name: None if value.low is None else (value.low, value.high) for name, value in estimates.items()
        },
    }


def _cells(estimates: Estimates) -> Iterator[str]:
    for value in estimates.values():
        yield f"{value.mean:.4f}" + ("" if value.high is None else f" ±{value.high - value.mean:.4f}")
