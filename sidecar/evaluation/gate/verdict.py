"""What the gate found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from sidecar.evaluation.comparison import REASONS, RankingComparison

Outcome: TypeAlias = Literal["pass", "regression", "inconclusive"]

EXIT_CODES: dict[Outcome, int] = {"regression": 1, "inconclusive": 3, "pass": 0}
"""Worst first."""
MODEL_ALONE = "this rests on a model's grades alone, which no person has checked"


def severity(outcome: Outcome) -> int:
    return -list(EXIT_CODES).index(outcome)


def exit_code(outcome: Outcome, *, inconclusive_passes: bool) -> int:
    return 0 if inconclusive_passes and outcome == "inconclusive" else EXIT_CODES[outcome]


@dataclass(frozen=True)
class Check:
    """One rule checked on the candidate. `finding` says what was measured.

    `query_ids` are the queries that show a failure best, on `metric` if the rule has one. `at_worst` is the
    bound that a pass states. `unjudged` is the part of the difference that rests on unjudged results, and
    `needs_grades` says that a sheet would settle the check.
    """

    rule: str
    outcome: Outcome
    finding: str
    query_ids: tuple[str, ...] = ()
    metric: str | None = None
    more_queries: int | None = None
    at_worst: float | None = None
    unjudged: float | None = None
    needs_grades: bool = False
    model_alone: bool = False


def limit_check(rule: str, passes: bool, finding: str, query_ids: Sequence[str] = ()) -> Check:
    return Check(rule, "pass" if passes else "regression", finding, tuple(query_ids[:REASONS]))


def urgency(check: Check) -> tuple[int, bool, bool]:
    """The worst outcome is the most urgent and, among equals, one that waits for people's grades."""
    return severity(check.outcome), check.needs_grades, check.model_alone


@dataclass(frozen=True)
class Verdict:
    """The checks of one candidate. The worst of them decides."""

    comparison: RankingComparison
    checks: tuple[Check, ...]
    inconclusive_passes: bool = False

    @property
    def worst_first(self) -> list[Check]:
        return sorted(self.checks, key=urgency, reverse=True)

    @property
    def needs_grades(self) -> bool:
        """Whether a sheet could settle the verdict. It cannot where another rule is already broken."""
        return self.decisive.needs_grades

    @property
    def decisive(self) -> Check:
        return self.worst_first[0]

    @property
    def outcome(self) -> Outcome:
        return self.decisive.outcome

    @property
    def exit_code(self) -> int:
        return exit_code(self.outcome, inconclusive_passes=self.inconclusive_passes)

    @property
    def is_waived(self) -> bool:
        """Whether the candidate passes only because the settings let an inconclusive gate pass."""
        return self.outcome != "pass" and self.exit_code == 0

    @property
    def sentence(self) -> str:
        sides = f"{self.comparison.candidates[0].name} against {self.comparison.baseline.name}"
        check = self.decisive
        return f"{check.outcome.capitalize()}: {sides}. Rule: {check.rule}. Found: {check.finding}."

    def __str__(self) -> str:
        return self.sentence
