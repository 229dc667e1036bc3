"""The settings of a system that tuning may vary."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import msgspec

from sidecar.cluster.request.clauses import MATCHES, WITH_FIELDS, objects_in
from sidecar.errors import SettingsError
from sidecar.feedback.settings import Feedback
from sidecar.model import Json
from sidecar.systems.settings import Range, SystemSettings, Tuning, Value
from sidecar.wording import suggest

Point: TypeAlias = Mapping[str, Value]
"""A value for each dimension, under names such as `boosts.title` and `feedback.terms`."""

PRESENT: Point = {}
FEEDBACK_RANGES: dict[str, Range] = {"documents": (3, 30), "terms": (5, 100), "query_weight": (0.2, 0.95)}
TEXT_CLAUSES = (*MATCHES, *WITH_FIELDS, "dis_max")
SPREAD = 5
TRACER = 0.7654321


class Space:
    """The values that each varied setting may take: a range of two numbers, or a list of choices.

    `render` gives the request for the query `text` under some settings.
    """

    def __init__(
        self, name: str, system: SystemSettings, render: Callable[[SystemSettings], Json | None], text: str
    ) -> None:
        self._system, self._render, self._text = system, render, text
        self._boosts = {field.partition("^")[0]: field.partition("^")[2] for field in system.fields}
        tuning = system.tune or self._usual()
        self.dimensions: dict[str, Sequence[Value]] = {
            **{f"boosts.{field}": (float(low), float(high)) for field, (low, high) in tuning.boosts.items()},
            **{f"params.{key}": ends for key, ends in tuning.params.items()},
            **{f"feedback.{key}": ends for key, ends in tuning.feedback.items()},
        }
        if tuning.tie_breaker:
            self.dimensions["tie_breaker"] = float(tuning.tie_breaker[0]), float(tuning.tie_breaker[1])
        if not self.dimensions:
            raise SettingsError(
                f"{name} has nothing to tune: give it a `tune` table with ranges for its params"
            )
        present = {"boosts": self._boosts, "params": system.params, "feedback": FEEDBACK_RANGES}
        for group, known in present.items():
            if unknown := sorted(getattr(tuning, group).keys() - known.keys()):
                raise SettingsError(
                    f"systems.{name}.tune.{group}: no {unknown[0]!r}; {suggest(unknown[0], known)}"
                )
        if tuning.feedback and not system.feedback:
            raise SettingsError(f"systems.{name}.tune.feedback: the system has no feedback")
        for point in self.corners():
            self.system_at(point)

    def corners(self) -> list[Point]:
        """A point for each end of each range and for each choice, with all else as it is."""
        return [{name: value} for name, values in self.dimensions.items() for value in values]

    def changes_at(self, point: Point) -> Json:
        """The keys that a system which extends this one needs, to stand at the point."""
        changes: Json = {"tie_breaker": point["tie_breaker"]} if "tie_breaker" in point else {}
        if boosts := _group(point, "boosts"):
            weights = self._boosts | boosts
            changes["fields"] = [f"{field}^{boost}".rstrip("^") for field, boost in weights.items()]
        if params := _group(point, "params"):
            changes["params"] = params
        if feedback := _group(point, "feedback"):
            stated = msgspec.to_builtins(self._system.feedback)
            changes["feedback"] = {key: value for key, value in stated.items() if value} | feedback
        return changes

    def system_at(self, point: Point) -> SystemSettings:
        changes = self.changes_at(point)
        changes["params"] = self._system.params | changes.get("params", {})
        try:
            if "feedback" in changes:
                changes["feedback"] = msgspec.convert(changes["feedback"], Feedback)
            return msgspec.structs.replace(self._system, **changes)
        except ValueError as error:
            raise SettingsError(
                f"a range in the tune table reaches beyond what is allowed: {error}"
            ) from None

    def _usual(self) -> Tuning:
        """Feedback alone where there is any, since it is judged against the same request without it."""
        if self._system.feedback:
            return Tuning(feedback=FEEDBACK_RANGES)
        if len(self._boosts) < 2:
            ranges = {key: _usual_range(key, value) for key, value in self._system.params.items()}
            return Tuning(
                params={key: ends for key, ends in ranges.items() if ends and self._weighs_text(key)}
            )
        # Only the ratios of the boosts matter, so the last stays as it is.
        boosts = list(self._boosts.items())[:-1]
        return Tuning({field: _around(float(boost or 1) or 1) for field, boost in boosts}, (0, 1))

    def _weighs_text(self, key: str) -> bool:
        """Judgments cannot say what popularity or a margin is worth to a shop, so only text is weighed."""
        request = self._render(
            msgspec.structs.replace(self._system, params=self._system.params | {key: TRACER})
        )
        clauses = (repr(clause) for kind, clause in objects_in(request) if kind in TEXT_CLAUSES)
        return any(str(TRACER) in clause and repr(self._text)[1:-1] in clause for clause in clauses)


def _usual_range(key: str, value: object) -> Range | None:
    """Numbers that are not named as weights may be a year or a tenant, which tuning must leave alone."""
    if not isinstance(value, int | float):
        return None
    if re.search(r"(^|_)tie(_?breaker|$)", key, re.IGNORECASE) and 0 <= value <= 1:
        return 0.0, 1.0
    return _around(value) if re.search("boost|weight|factor", key, re.IGNORECASE) and value > 0 else None


def _around(value: float) -> Range:
    return value / SPREAD, float(value * SPREAD)


def _group(point: Point, group: str) -> dict[str, Value]:
    prefix = f"{group}."
    return {name.removeprefix(prefix): value for name, value in point.items() if name.startswith(prefix)}
