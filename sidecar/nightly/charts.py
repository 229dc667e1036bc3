"""One system over the nights. A night that failed or was missed is a gap, never a value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import zip_longest
from operator import attrgetter

from sidecar.evaluation.metrics.metric import without_cutoff
from sidecar.evaluation.statistics.intervals import CONFIDENCE, Estimate
from sidecar.model import TOP
from sidecar.nightly.store.night import Record, SystemRecord
from sidecar.nightly.summary import CAUSES
from sidecar.nightly.trend import missed
from sidecar.reports.blocks import Table
from sidecar.reports.html.charts import Chart, Scale, centre, evenly_spaced, trend_shapes
from sidecar.reports.html.numbers import signed
from sidecar.reports.html.panel import HEALTH, SHARE
from sidecar.wording import day

MOST_NIGHTS = 400
LONGEST_GAP = 60
LEAST_SCORE_RANGE = 0.05
MARKS = {"regression": "Regression", "inconclusive": "Inconclusive", "failed": "Failed", "missed": "Missed"}
STEPS = {"regraded": "Judgments or queries changed", "deepened": "Depth changed"}

FIGURES = HEALTH | {"documents": ("Documents", "{:,.0f}")}
# The figures that get a trend, each with the narrowest range of its axis.
TRENDS = {
    "efficiency.p95_ms": 10,
    "efficiency.zero_result_rate": 0.04,
    "judged": 0.1,
    "documents": 10,
    "drift": 0.1,
}


@dataclass(frozen=True)
class Slot:
    """A place on the time axis. `system` is None unless the system was measured then.

    `metric` was the gate's on that night. `new_depth` is the night's depth, if the night before had another.
    """

    time: datetime
    outcome: str
    system: SystemRecord | None = None
    error: str | None = None
    metric: str | None = None
    new_depth: int | None = None

    def score(self, metric: str) -> Estimate | None:
        return self.system.scores.get(metric) if self.system else None

    def steps(self, metric: str) -> Iterator[str]:
        """Why the metric may have moved on this night although search did not."""
        if self.system and self.system.last and "judgments" in self.system.last.causes:
            yield "regraded"
        if self.new_depth and without_cutoff([metric]):
            yield "deepened"


def slots_of(records: Sequence[Record], name: str, every_hours: float, now: datetime | None) -> list[Slot]:
    """The time axis of one system, from its first night until `now` or the last record."""
    slots: list[Slot] = []
    depth = None
    for record, following in zip_longest(records, records[1:]):
        if system := record.systems.get(name):
            new_depth = record.depth if depth and record.depth != depth else None
            slots.append(Slot(record.time, system.outcome, system, None, record.metrics[0], new_depth))
            depth = record.depth
        elif slots:
            slots.append(Slot(record.time, "missed" if record.systems else "failed", error=record.error))
        if slots:
            end = following.time if following else now or record.time
            is_pruned = following and following.id > record.id + 1
            slots += _gap(record.time, end, every_hours, "not kept" if is_pruned else "missed")
    return slots[-MOST_NIGHTS:]


def _gap(start: datetime, end: datetime, every_hours: float, outcome: str) -> list[Slot]:
    """A slot for each run that was due between two times."""
    due = min(missed(end - start, every_hours), LONGEST_GAP)
    return [Slot(start + timedelta(hours=every_hours * run), outcome) for run in range(1, due + 1)]


def trends(slots: Sequence[Slot], metrics: Sequence[str]) -> Iterator[Chart]:
    """The gate's metric first, with what happened on each night; then the rest, to be drawn small."""
    for metric in metrics:
        scores = [slot.score(metric) for slot in slots]
        if not any(scores):
            continue
        is_main = metric == metrics[0]
        scale = _scale(scores, LEAST_SCORE_RANGE, steps=4 if is_main else 2)
        chart = _trend(metric, slots, scores, scale, "{:.3f}", dates=4 if is_main else 2)
        chart = _with_steps(chart, slots, metric)
        yield _annotated(chart, slots, scores, scale) if is_main else chart
    for key, least in TRENDS.items():
        title, form = FIGURES[key]
        figures = (attrgetter(key)(slot.system) if slot.system else None for slot in slots)
        values = [None if figure is None else Estimate(figure) for figure in figures]
        if any(values):
            yield _trend(title.format(top=TOP), slots, values, _scale(values, least, steps=2), form, dates=2)


def log_table(slots: Sequence[Slot], metric: str) -> Table:
    rows = []
    for slot in reversed(slots):
        score = slot.score(metric)
        when = f"{day(slot.time)}, {slot.time:%H:%M}"
        verdict = "regression, accepted" if slot.system and slot.system.accepted else slot.outcome
        rows.append([when, verdict, f"{score.mean:.4f}" if score else "", _change_text(slot, metric)])
    return Table("Every night", ["Night (UTC)", "Verdict", metric, "Change"], rows, labels=4)


def _scale(values: Sequence[Estimate | None], least: float, steps: int) -> Scale:
    known = filter(None, values)
    ends = [end for value in known for end in (value.low, value.mean, value.high) if end is not None]
    return Scale.around(ends, max(least, max(ends) / 50), steps)


def _trend(
    title: str, slots: Sequence[Slot], values: Sequence[Estimate | None], scale: Scale, form: str, dates: int
) -> Chart:
    ticks = scale.ticks((lambda share: f"{share * 100:g}%") if form == SHARE else "{:,.10g}".format)
    latest = next(filter(None, reversed(values)))
    return Chart(title, trend_shapes(values, scale), ticks, _dates(slots, dates), form.format(latest.mean))


def _dates(slots: Sequence[Slot], most: int) -> list[tuple[float, str]]:
    days = (slots[-1].time - slots[0].time).days
    label = "{0:%H:%M}" if days < 1 else "{0.day} {0:%b}" if days < 150 else "{0:%b %Y}"
    return [(centre(at, len(slots)), label.format(slots[at].time)) for at in evenly_spaced(len(slots), most)]


def _with_steps(chart: Chart, slots: Sequence[Slot], metric: str) -> Chart:
    """An upright line before each night whose score cannot be read against that of the night before."""
    lines: dict[str, str] = {}
    for at, slot in enumerate(slots):
        for kind in slot.steps(metric):
            lines[kind] = lines.get(kind, "") + f"M{100 * at / len(slots):.2f} 0V100"
    return replace(chart, shapes={**lines, **chart.shapes}, legend={kind: STEPS[kind] for kind in lines})


def _annotated(chart: Chart, slots: Sequence[Slot], scores: Sequence[Estimate | None], scale: Scale) -> Chart:
    marks, tips = [], []
    for at, (slot, score) in enumerate(zip(slots, scores, strict=True)):
        x = centre(at, len(slots))
        if slot.outcome in MARKS:
            marks.append((x, scale.place(score.mean) if score else 0, slot.outcome))
        value = f"{score.mean:.4f}, " if score else ""
        tip = f"{day(slot.time)}: {value}{slot.outcome}\n{_change_text(slot, chart.title)}"
        tips.append((x, tip.strip()))
    seen = {outcome: label for outcome, label in MARKS.items() if any(mark[2] == outcome for mark in marks)}
    legend = {"line": "Mean", "band": f"{CONFIDENCE:.0%} interval"} | seen | dict(chart.legend)
    return replace(chart, marks=marks, tips=tips, legend=legend)


def _change_text(slot: Slot, metric: str) -> str:
    """A change that was measured on another metric than this one says so."""
    if not (slot.system and (change := slot.system.change)):
        return slot.error or ""
    text = ", ".join(f"{signed(part, 4)} from {CAUSES[cause]}" for cause, part in change.causes.items())
    if text and slot.metric != metric:
        text = f"{slot.metric} {text}"
    if slot.system.slid:
        text = f"since {day(change.time)}: {text}"
    depth = f"the depth became {slot.new_depth:,}" if slot.new_depth else ""
    return "; ".join(filter(None, [text, depth]))
