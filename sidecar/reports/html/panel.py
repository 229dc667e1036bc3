"""One tab of a page: a system beside the run that it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from sidecar.evaluation.comparison import REASONS
from sidecar.evaluation.gate.verdict import Check
from sidecar.evaluation.sources import shares_by_source
from sidecar.evaluation.statistics.intervals import Estimate
from sidecar.evaluation.summary import MovedQuery, RunSummary, SystemSummary
from sidecar.reports.basis import SOURCE_NAMES
from sidecar.reports.blocks import Table
from sidecar.reports.html import charts
from sidecar.reports.html.charts import Chart

MOST_TAGS = 20
MILLISECONDS = "{:,.0f} ms"
SHARE = "{:.1%}"

# By the attribute of a run's summary, or of a night's record, the label and the format of a figure.
HEALTH = {
    "efficiency.p50_ms": ("Latency, p50", MILLISECONDS),
    "efficiency.p95_ms": ("Latency, p95", MILLISECONDS),
    "efficiency.p99_ms": ("Latency, p99", MILLISECONDS),
    "efficiency.zero_result_rate": ("Zero results", SHARE),
    "judged": ("Judged in the top {top}", SHARE),
    "drift": ("Drift from feedback", SHARE),
}


@dataclass(frozen=True)
class ChangeCard:
    """The parts of a change in score, and what differs between its two nights."""

    title: str
    before: float
    after: float
    parts: Mapping[str, float]
    evidence: Mapping[str, str]
    request_diff: Sequence[str]


@dataclass(frozen=True)
class MissingDocument:
    """A document that is not on a query's first page, with the cause that diagnosis found."""

    doc_id: str
    cause: str
    detail: str


@dataclass(frozen=True)
class Panel:
    """The content of one tab. A `summary` needs judgments. Only a history has cards, trends and a log.

    `missing` is by query id. `filter_note` stands under the filters of the query table.
    """

    name: str
    after: RunSummary
    before: RunSummary | None
    summary: SystemSummary | None = None
    outcome: str | None = None
    checks: Sequence[Check] = ()
    cards: Sequence[ChangeCard] = ()
    trends: Sequence[Chart] = ()
    log: Table | None = None
    facts: Mapping[str, object] = field(default_factory=dict)
    missing: Mapping[str, Sequence[MissingDocument]] = field(default_factory=dict)
    filter_note: str = ""

    @property
    def runs(self) -> list[RunSummary]:
        return [self.after, self.before] if self.before else [self.after]

    def health(self) -> Iterator[tuple[str, str, str | None]]:
        """For each figure that was measured: its label, its value and the earlier one."""
        for key, (label, form) in HEALTH.items():
            value = attrgetter(key)(self.after)
            was = attrgetter(key)(self.before) if self.before else None
            if value is not None:
                yield (
                    label.format(top=self.after.top),
                    form.format(value),
                    None if was is None else form.format(was),
                )
        if not self.summary:
            return
        sources = shares_by_source(self.summary.scores, self.summary.evaluation.judgments)
        if sources.keys() - {"person"}:
            for source, share in sources.items():
                yield f"Grades {SOURCE_NAMES[source]}", SHARE.format(share), None

    def moved(self, direction: int) -> list[MovedQuery]:
        return self.summary.moved(direction)[:REASONS] if self.summary else []

    def linked_queries(self) -> list[str]:
        """The ids of the queries that the panel names above its table."""
        failed = [check for check in self.checks if check.outcome != "pass"]
        named = [query_id for check in failed for query_id in check.query_ids]
        return [*named, *(query.query_id for query in (*self.moved(-1), *self.moved(1)))]

    @staticmethod
    def tags(summary: SystemSummary) -> list[tuple[str, Estimate, Estimate | None]]:
        """The largest tags with their scores and changes, the worst first."""
        tags = summary.evaluation.tags
        largest = sorted(tags, key=lambda tag: -len(tags[tag]))[:MOST_TAGS]
        rows = [(tag, summary.by_tag[tag][summary.metric], summary.tag_change(tag)) for tag in largest]
        return sorted(rows, key=lambda row: (row[2].mean if row[2] else 0, row[1].mean))

    @staticmethod
    def spread(summary: SystemSummary) -> Chart:
        """Each query's change or, where none changed, its score."""
        metric, difference = summary.metric, summary.difference
        if difference and difference.changes.any():
            moved = difference.changes[difference.changes != 0]
            ends = (f"{difference.losses:,} worse", f"{difference.wins:,} better")
            return charts.sorted_bars(f"Change in {metric} by query", moved, ends, signed=True)
        scores = summary.scores.values(metric)
        return charts.sorted_bars(f"{metric} by query", scores, ("lowest", "highest"), signed=False)

    def curve(self, summary: SystemSummary) -> Chart | None:
        """Precision by recall. The baseline is drawn only if it ran the same queries."""
        if not (curve := summary.curve(summary.scores)):
            return None
        curves = {"line": (self.after.label, curve)}
        if self.before and summary.contrast and len(summary.contrast.rows) == len(summary.scores.ran):
            curves = {"earlier": (self.before.label, summary.curve(summary.contrast.before))} | curves
        return charts.precision_recall(curves, summary.evaluation.depth)
