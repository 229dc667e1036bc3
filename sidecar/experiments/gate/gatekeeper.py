"""From a comparison to a verdict and a sheet, with the traffic and the model that the settings name."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from sidecar.errors import ClusterError, SettingsError, SidecarError
from sidecar.evaluation.comparison import Comparison, RankingComparison, compare_scores
from sidecar.evaluation.gate.assertions import Matches
from sidecar.evaluation.gate.decision import decide
from sidecar.evaluation.gate.rules import GateRules
from sidecar.evaluation.gate.verdict import MODEL_ALONE, Check, Verdict
from sidecar.evaluation.traffic.standing import MOST_MODEL_GRADES, Standing
from sidecar.experiments.gate.traffic import Traffic
from sidecar.experiments.inspection import find_matches
from sidecar.experiments.sides import UNJUDGED_LIMIT
from sidecar.judgments.pool import unjudged_pairs
from sidecar.judgments.sheets import write_sheet
from sidecar.model import GRADES, Judgments, Query, Run
from sidecar.project.project import Project
from sidecar.systems.base import System


@dataclass(frozen=True)
class Ruling:
    """A verdict, the comparison before any model's grades were added, and the standing on the traffic."""

    verdict: Verdict
    comparison: RankingComparison
    standing: Standing | None

    def pairs_to_grade(self, limit: int | None) -> pl.DataFrame:
        """The traffic's next sheet or, once that is settled, the unjudged results of the judged queries."""
        pairs = self.standing.sheet()[:limit] if self.standing else GRADES.to_frame().drop("grade")
        if pairs.is_empty() and isinstance(self.comparison, Comparison):
            return unjudged_pairs(self.comparison, limit or UNJUDGED_LIMIT)
        return pairs


def require_judge(project: Project) -> None:
    if project.settings.gate.use_judge and not project.settings.judge.has_model:
        raise SettingsError(
            "a model is to fill the sheets, but there is none: give a `url` or a `function` under [judge]"
        )


@dataclass
class Gatekeeper:
    """Rules on one candidate. `systems` are those of both sides, pinned; None for a side that is a run."""

    project: Project
    traffic: Traffic | None
    candidate: Run
    systems: Sequence[System | None]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def matches(self) -> Matches:
        return find_matches(self.candidate, self.systems[-1], self.project.settings.gate.assertions)

    def rule(self, comparison: RankingComparison, rules: GateRules, traffic: Sequence[Query]) -> Ruling:
        """The main margin is settled on `traffic`, if it has any query."""
        use_judge = self.project.settings.gate.use_judge
        matches, standing, settled = self.matches, None, None
        if self.traffic and traffic:
            standing = self.traffic.standing(comparison.baseline, self.candidate, traffic)
            standing = standing.with_model(self._ask_model) if use_judge else standing
            settled = standing.check(rules.min_queries)
        verdict = decide(comparison, rules, matches, settled)
        doubted = [check for check in verdict.checks if check.outcome != "pass" and check.unjudged]
        if use_judge and doubted and isinstance(comparison, Comparison):
            verdict = self._with_model(verdict, comparison, rules, settled)
        notes = tuple(dict.fromkeys([*verdict.comparison.notes, *self.notes]))
        return Ruling(
            replace(verdict, comparison=replace(verdict.comparison, notes=notes)), comparison, standing
        )

    def write_sheet(self, ruling: Ruling, path: Path, limit: int | None = None) -> None:
        pairs = ruling.pairs_to_grade(limit)
        write_sheet(
            path, pairs, self.project.queries, filter(None, self.systems), self.project.settings.judge
        )

    def _with_model(
        self, verdict: Verdict, comparison: Comparison, rules: GateRules, settled: Check | None
    ) -> Verdict:
        """The verdict once the model has graded the unjudged results that moved."""
        grades = self._ask_model(unjudged_pairs(comparison, MOST_MODEL_GRADES))
        if grades.is_empty():
            return verdict
        evaluation = comparison.evaluation
        added = grades.with_columns(source=pl.lit("model"))
        judgments = Judgments(
            pl.concat([evaluation.judgments.grades, added], how="diagonal"), evaluation.judgments.queries
        )
        filled = compare_scores(
            comparison.baseline,
            [self.candidate],
            judgments,
            rules.metrics,
            evaluation.queries,
            evaluation.conventions,
            comparison.depth,
        )
        verdict = decide(filled, rules, self.matches, settled)
        checks = (
            check
            if check.unjudged is None
            else replace(check, finding=f"{check.finding}; {MODEL_ALONE}", model_alone=True)
            for check in verdict.checks
        )
        return replace(verdict, checks=tuple(checks))

    def _ask_model(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The model's grades; none if it fails its check against people."""
        from sidecar.experiments.judge import Pool, grade, with_index

        # The grades of the traffic's sheets also set the model's scale and check it.
        project = self.traffic.project if self.traffic else self.project
        systems = with_index(self.project, list(filter(None, self.systems)))
        try:
            grading = grade(project, Pool(pairs, self.project.queries, systems))
        except SidecarError as error:
            raise ClusterError(f"the model could not fill the sheet: {error}") from error
        if grading.check.trust == "poor":
            self.notes.append(f"the model's grades are not used. {grading.check.summary.rstrip('.')}")
            return GRADES.to_frame()
        logging.getLogger(__name__).info("%s", grading.check.summary)
        return grading.judgments.grades.select(GRADES.names())
