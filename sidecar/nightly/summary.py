"""The newest record, in the light of those before it: the verdict, its words and the page's figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from sidecar.evaluation.contrast import Contrast
from sidecar.evaluation.gate.verdict import exit_code, urgency
from sidecar.evaluation.metrics.metric import parse_metric, without_cutoff
from sidecar.evaluation.scores import Evaluation, Scores, score_runs
from sidecar.evaluation.summary import Estimates, MovedQuery, RunSummary, SystemSummary
from sidecar.feedback.effects import Effect, feedback_effects
from sidecar.model import Run
from sidecar.nightly.store.night import Cause, Change, Night, Record, SystemRecord
from sidecar.nightly.trend import missed
from sidecar.project.settings.schema import Settings
from sidecar.wording import day

CAUSES: dict[Cause, str] = {
    "judgments": "the judgments or queries",
    "request": "the request",
    "index": "the index",
    "request_or_index": "the request or the index",
}
SOLE_CAUSE = 0.9
"""The share of a move from which the headline names its largest cause without "mostly"."""


@dataclass(frozen=True, kw_only=True)
class RecordedSystem(SystemSummary):
    """A system on one night. Where its record has a figure, that is the figure."""

    record: SystemRecord

    @property
    def means(self) -> Estimates:
        return self.record.scores

    @property
    def earlier(self) -> RunSummary | None:
        """The run that it is compared with, under tonight's judgments."""
        if not (self.contrast and self.record.change):
            return None
        return RunSummary(day(self.record.change.time), self.contrast.before.run, self.contrast.before)

    @property
    def changes(self) -> Estimates:
        recorded = {self.metric: self.record.change.search} if self.record.change else {}
        return {**super().changes, **recorded}

    def moved(self, direction: int) -> list[MovedQuery]:
        moved = super().moved(direction)
        if direction > 0 or not self.record.change:
            return moved
        # A query that is new tonight, or has no judgments, has no change.
        changes = {query.query_id: query.change for query in (*moved, *super().moved(1))}
        texts = self.record.change.lost_most
        ids = self.record.change.lost_most_ids or self._ids_of(texts, moved)
        return [MovedQuery(key, text, changes.get(key)) for key, text in zip(ids, texts, strict=True)]

    def _ids_of(self, texts: Sequence[str], fallen: Sequence[MovedQuery]) -> list[str]:
        """For a record that has only texts. Of queries with one text, it is the one that fell most."""
        ids = {query.text: query.id for query in self.evaluation.queries}
        ids |= {query.text: query.query_id for query in reversed(fallen)}
        return [ids.get(text, text) for text in texts]


@dataclass(frozen=True)
class NightlySummary:
    """The history up to one record. `nights` are, by id, the newest successful night and its baselines."""

    records: Sequence[Record]
    settings: Settings
    nights: Mapping[int, Night] = field(default_factory=dict)
    now: datetime | None = None

    @property
    def record(self) -> Record:
        return self.records[-1]

    @property
    def exit_code(self) -> int:
        """0 for a look at the stored history, whatever it shows."""
        outcome = "pass" if self.now else self.record.outcome
        if outcome == "failed":
            return 2
        return exit_code(outcome, inconclusive_passes=self.settings.gate.inconclusive == "pass")

    @property
    def is_news(self) -> bool:
        """A failure, a new regression, another outcome than the night before, or a move beyond the margin."""
        outcome = self.record.outcome
        previous = self.records[-2].outcome if len(self.records) > 1 else None
        if outcome == "failed" or outcome != previous or any(map(self._regressed_anew, self.record.systems)):
            return True
        changes = (system.last for system in self.record.systems.values() if system.last)
        return any(
            max(abs(change.after - change.before), abs(change.search.mean)) > self.settings.gate.margin
            for change in changes
        )

    def _regressed_anew(self, name: str) -> bool:
        """Whether the system's regression began tonight, or tonight's step breaks a rule of its own."""
        system = self.record.systems[name]
        if not system.since:
            return system.outcome == "regression"
        earlier = [record.systems[name] for record in self.records[:-1] if name in record.systems]
        return bool(_broken_rules(system) - _broken_rules(earlier[-1] if earlier else system))

    @property
    def headline(self) -> str:
        """The night in one sentence: on the first system, as "Search", unless another did worse."""
        if not self.record.systems:
            return "The night failed, so search was not measured."
        is_first = self.record.decisive == next(iter(self.record.systems))
        subject = "Search" if is_first else f"“{self.record.decisive}”"
        system = self.record.systems[self.record.decisive]
        if not (change := system.change):
            return "The first night is on record." if system.outcome == "pass" else "The record restarts."
        if system.since and not self._regressed_anew(self.record.decisive):
            return f"{subject} has not recovered from the regression of {day(system.since)}."
        return _headline(subject, change, self.record.metrics[0], slid=system.slid)

    def findings(self) -> Iterator[str]:
        """The sentences that support the headline."""
        record = self.record
        if not record.systems:
            yield f"{record.error}."
            return
        name, metric = record.decisive, record.metrics[0]
        if not (change := record.systems[name].change):
            yield f"{name} scores {record.systems[name].scores[metric].mean:.4f} on {metric}."
            return
        since = f"since {day(change.time)}"
        if not change.causes:
            yield f"{metric} of {name} is {change.after:.4f}, unchanged {since}."
        else:
            parts = ", ".join(f"{part:+.4f} from {CAUSES[cause]}" for cause, part in change.causes.items())
            yield f"{metric} of {name} went from {change.before:.4f} to {change.after:.4f} {since}: {parts}."
        if change.index_changes:
            yield f"The index changed: {'; '.join(change.index_changes)}."

    def doubts(self) -> Iterator[str]:
        """What else a reader should know about the newest record."""
        nightly = self.settings.nightly
        if self.now and missed(self.now - self.record.time, nightly.every_hours):
            yield f"No night has been recorded since {day(self.record.time)}."
        if self.record.outcome == "inconclusive" and self.settings.gate.inconclusive == "pass":
            yield "The settings let an inconclusive night pass."
        depths = [record.depth for record in self.records if record.systems][-2:]
        if len(set(depths)) > 1 and (uncut := without_cutoff(self.record.metrics)):
            yield f"The depth changed from {depths[0]:,} to {depths[1]:,}, which moves {uncut} in the trend."
        yield from (f"{note}." for note in self.record.notes)

    def failures(self) -> Iterator[str]:
        """The worst check of each system that did not pass, and the queries that show it."""
        for name, system in self.record.systems.items():
            if (change := system.change) and change.outcome != "pass":
                worst = max(change.checks, key=urgency)
                yield f"{name}: {worst.rule}: {worst.finding}."
                if change.lost_most:
                    yield f"Look first at: {', '.join(map(repr, change.lost_most))}."

    def next_steps(self) -> Iterator[str]:
        """What each system waits for."""
        for name, system in self.record.systems.items():
            if system.sheet:
                yield f"Grade the results in {system.sheet}, and add that file to the judgments."
            if system.open_regression:
                yield f"{name} stays a regression until it is won back, or `sidecar accept` accepts it."
            if system.accepted:
                yield f"The regression of {name} was accepted, so the next night is compared with this one."

    @property
    def night(self) -> Night:
        """The newest night that succeeded."""
        return self.nights[max(self.nights)]

    @cached_property
    def evaluation(self) -> Evaluation:
        """That night with its graded rankings, which are not stored. Only the page needs them."""
        return self._score(list(self.night.runs.values()), self.night.record.metrics)

    @cached_property
    def feedback(self) -> dict[str, Effect]:
        """What feedback did on that night, for each system that uses it."""
        return dict(feedback_effects(self.evaluation))

    @cached_property
    def systems(self) -> dict[str, RecordedSystem]:
        """The systems of that night, the one that decided first."""
        record, systems = self.night.record, {}
        for name in sorted(record.systems, key=lambda name: name != record.decisive):
            before, after = self._earlier_scores(name), self.evaluation.systems[name]
            contrast = Contrast(before, after) if before else None
            systems[name] = RecordedSystem(self.evaluation, after, contrast, record=record.systems[name])
        return systems

    def _earlier_scores(self, name: str) -> Scores | None:
        """The earlier run under tonight's judgments, on the metrics for which it is deep enough."""
        night, change = self.night, self.night.record.systems[name].change
        if not (change and change.record in self.nights):
            return None
        earlier, depth = self.nights[change.record], night.record.depth or 0
        run = replace(earlier.runs[name], rankings=earlier.rankings_for(name, night.queries))
        recorded = run.depth or depth
        metrics = [one for one in night.record.metrics if parse_metric(one).reach(depth) <= recorded]
        judged = run.rankings["query_id"].is_in(night.judgments.query_ids.implode())
        return self._score([run], metrics).systems[name] if metrics and judged.any() else None

    def _score(self, runs: Sequence[Run], metrics: Sequence[str]) -> Evaluation:
        night, record = self.night, self.night.record
        return score_runs(runs, night.judgments, metrics, night.queries, record.conventions, record.depth)


def _broken_rules(system: SystemRecord) -> set[str]:
    checks = system.last.checks if system.last else ()
    return {check.rule for check in checks if check.outcome == "regression"}


def _headline(subject: str, change: Change, metric: str, *, slid: bool) -> str:
    if change.outcome == "inconclusive" and change.needs_grades:
        return "New results are unjudged; grade these."
    if change.outcome == "inconclusive":
        return "There is too little evidence for a verdict."
    if change.outcome == "regression":
        scored = any(check.outcome == "regression" and check.metric == metric for check in change.checks)
        if not (scored and change.search.mean < 0):
            return f"{subject} breaks a rule of the gate."
        fell = f"has slid since {day(change.time)}" if slid else "got worse"
        return f"{subject} {fell}{_blame(change, -1)}."
    if any(check.model_alone for check in change.checks):
        return f"{subject} passes, by a model's grades alone."
    if (change.search.low or 0) > 0:
        return f"{subject} got better{_blame(change, 1)}."
    if (change.search.high or 0) < 0:
        return f"{subject} slipped within the margin{_blame(change, -1)}."
    if next(iter(change.causes), None) == "judgments":
        return f"{subject} held steady; its score moved because of {CAUSES['judgments']}."
    return f"{subject} held steady."


def _blame(change: Change, direction: int) -> str:
    """The cause of a move in this direction. The judgments are never why search itself moved."""
    parts = {
        cause: abs(part)
        for cause, part in change.causes.items()
        if cause != "judgments" and part * direction > 0
    }
    if not parts:
        return ""
    cause = next(iter(parts))
    if parts[cause] >= SOLE_CAUSE * sum(parts.values()):
        return f", because of {CAUSES[cause]}"
    return f", mostly because of {CAUSES[cause]}"
