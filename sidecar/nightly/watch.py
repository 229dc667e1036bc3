"""Which earlier nights one system is compared with, and the outcome that follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.gate.indices import require_fields
from sidecar.evaluation.gate.rules import NO_LIMITS, GateRules
from sidecar.nightly.attribution import Attribution
from sidecar.nightly.store.night import Change, Night, Record, SystemRecord
from sidecar.nightly.store.records import History
from sidecar.nightly.trend import best_recent


@dataclass(frozen=True)
class Watch:
    """Decides one system's outcome.

    `earlier` are the successful records that have the system. `note` takes a warning for tonight's record.
    """

    attribution: Attribution
    history: History
    earlier: Sequence[Record]
    note: Callable[[str], None]

    @property
    def name(self) -> str:
        return self.attribution.run.name

    @property
    def rules(self) -> GateRules:
        return self.attribution.project.settings.gate

    def compared(self, system: SystemRecord) -> SystemRecord:
        """Tonight's record of the system, with its changes and its outcome."""
        if not self.earlier:
            # A run that no later night could be compared with is refused now.
            self.attribution.check_comparable(self.rules)
            return system
        require_fields(self.earlier[-1].systems[self.name].provenance, self.attribution.run)
        try:
            last = self.attribution.against(self._newest_whole(), self.rules)
        except (InputError, SettingsError) as error:
            # Two nights that both score 0 cannot be compared, but the night before them can.
            still = self._still_regressed(system)
            if still and still.baseline is not self.earlier[-1].systems[self.name].open_regression:
                return replace(still, last=still.baseline)
            # If tonight's run can be compared with itself, the fault lies with the earlier record.
            # Failing would keep that as the one to compare with, for ever.
            self.attribution.check_comparable(self.rules)
            self.note(f"{self.name} cannot be compared with the last night, and starts afresh: {error}")
            return replace(system, outcome="inconclusive")
        system = replace(system, outcome=last.outcome, last=last)
        return self._still_regressed(system) or self._with_longer_baseline(system, last)

    def _still_regressed(self, system: SystemRecord) -> SystemRecord | None:
        """The record, if the last night was a regression that is neither accepted nor won back."""
        record = self.earlier[-1]
        previous = record.systems[self.name]
        if not (loss := previous.open_regression):
            return None
        system = replace(system, outcome="regression", since=previous.since or record.time)
        broke_a_limit = any(check.outcome == "regression" and not check.metric for check in loss.checks)
        rules = self.rules if broke_a_limit else replace(self.rules, limits=NO_LIMITS)
        try:
            before = self.history.night(self.history.record(loss.record))
            change = self.attribution.against(before, rules)
        except (InputError, SettingsError) as error:
            self.note(f"{self.name} cannot be compared with the night before its regression: {error}")
            return replace(system, baseline=loss)
        if _is_won_back(change, self.rules.margin):
            return None
        return replace(system, baseline=replace(change, outcome="regression"))

    def _with_longer_baseline(self, system: SystemRecord, last: Change) -> SystemRecord:
        nights = self.attribution.project.settings.nightly.baseline_nights
        best = best_recent(self.earlier, self.name, next(iter(system.scores)), nights)
        if best.id >= last.record:
            return system
        # Limits bound what one step may change, and rankings drift further than that in a month.
        rules = replace(self.rules, limits=NO_LIMITS)
        try:
            baseline = self.attribution.against(self.history.night(best), rules)
        except (InputError, SettingsError) as error:
            self.note(f"{self.name} cannot be compared with its longer baseline: {error}")
            return system
        decides = baseline.outcome == "regression" or (baseline.needs_grades and last.outcome == "pass")
        return replace(system, outcome=baseline.outcome if decides else last.outcome, baseline=baseline)

    def _newest_whole(self) -> Night:
        """A damaged night must not let a regression since the one before it go unseen."""
        for record in reversed(self.earlier[1:]):
            try:
                return self.history.night(record)
            except InputError as error:
                self.note(str(error))
        return self.history.night(self.earlier[0])


def _is_won_back(change: Change, margin: float) -> bool:
    """Without a verdict, it is if the score is within the margin, or only new documents keep it lower."""
    if change.outcome != "inconclusive":
        return change.outcome == "pass"
    if change.needs_grades:
        return all(check.unjudged for check in change.checks if check.needs_grades)
    return change.search.mean >= -margin
