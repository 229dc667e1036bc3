"""The page of `nightly` and `report`."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

import msgspec

from sidecar.evaluation.summary import RunSummary
from sidecar.logs.usability_report import UsabilityReport
from sidecar.nightly.charts import log_table, slots_of, trends
from sidecar.nightly.store.night import Change, Night, SystemRecord
from sidecar.nightly.summary import NightlySummary, RecordedSystem
from sidecar.reports.evaluation import EvaluationReport
from sidecar.reports.html.page import ReportPage
from sidecar.reports.html.panel import ChangeCard, Panel
from sidecar.reports.origin import Origin
from sidecar.wording import counted, day


def history_page(summary: NightlySummary) -> ReportPage:
    record = summary.record
    page = ReportPage(
        kind="Nightly report",
        outcome=record.outcome,
        headline=summary.headline,
        findings=list(summary.findings()),
        origin=Origin(record.time, record.commit),
        systems=list(record.systems),
        steps=list(summary.next_steps()),
        warnings=list(summary.doubts()),
    )
    if not summary.nights:
        return page
    night = summary.night
    return replace(
        page,
        warnings=[*page.warnings, *_warnings(summary)],
        systems=list(night.record.systems),
        panels=[_panel(summary, name, system) for name, system in summary.systems.items()],
        usability=list(UsabilityReport(night.usability).blocks()) if night.usability else [],
        blocks=list(EvaluationReport(summary.evaluation).blocks()),
        evaluation=summary.evaluation,
        queries=night.queries,
        titles=night.titles,
    )


def _warnings(summary: NightlySummary) -> Iterator[str]:
    if summary.night.record.id != summary.record.id:
        yield f"What follows is from the last night that succeeded, {day(summary.night.record.time)}."
    for name, system in summary.systems.items():
        if system.contrast and len(system.contrast.rows) < len(system.scores.ran):
            yield (
                f"Queries were added. For {name}, the change in {system.metric} covers all queries. "
                f"The other changes cover the {counted(len(system.contrast.rows))} of both nights."
            )


def _panel(summary: NightlySummary, name: str, system: RecordedSystem) -> Panel:
    night, record = summary.night, system.record
    earlier = summary.nights.get(record.change.record) if record.change else None
    before = replace(system.earlier, label=_label(earlier, night)) if earlier and system.earlier else None
    slots = slots_of(summary.records, name, summary.settings.nightly.every_hours, summary.now)
    return Panel(
        name,
        after=RunSummary(_label(night, earlier), system.scores.run, system.scores),
        before=before,
        summary=system,
        outcome=record.outcome,
        checks=record.change.checks if record.change else (),
        cards=list(_cards(summary, record, name)),
        trends=list(trends(slots, night.record.metrics)) if len(slots) > 1 else [],
        log=log_table(slots, system.metric),
        facts={
            "Documents": None if record.documents is None else f"{record.documents:,}",
            "Engine": record.engine,
        },
    )


def _label(night: Night, other: Night | None) -> str:
    time = night.record.time
    same_day = other and other.record.time.date() == time.date()
    return f"{day(time)}, {time:%H:%M:%S}" if same_day else day(time)


def _cards(summary: NightlySummary, system: SystemRecord, name: str) -> Iterator[ChangeCard]:
    """The change that decided comes first. The longer baseline is left out if it adds nothing."""
    systems = {record.id: record.systems.get(name) for record in summary.records}
    last, baseline = system.last, system.baseline
    changes = [("What changed since", last)]
    if last and baseline and baseline.causes and baseline.parts != last.parts:
        title = "Since the night before the regression," if system.since else "Since the best recent night,"
        changes.insert(0 if system.slid else 1, (title, baseline))
    for title, change in changes:
        if change:
            yield _card(f"{title} {day(change.time)}", change, systems.get(change.record), system)


def _card(title: str, change: Change, then: SystemRecord | None, now: SystemRecord) -> ChangeCard:
    evidence = {"Index": "; ".join(change.index_changes)} if change.index_changes else {}
    if then and then.engine != now.engine:
        evidence["Engine"] = f"{then.engine or 'unknown'} → {now.engine or 'unknown'}"
    diff = list(_diff(_request_lines(then), _request_lines(now))) if then else []
    return ChangeCard(title, change.before, change.after, dict(change.parts.items()), evidence, diff)


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    # By default difflib does not match frequent lines, and would show a long request's braces as changed.
    matcher = SequenceMatcher(a=old, b=new, autojunk=False)
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield from (f"-{line}" for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end])


def _request_lines(system: SystemRecord) -> list[str]:
    request = msgspec.to_builtins(system.provenance.request or {})
    template = request.pop("template_source", "")
    settings = [
        f"{key} = {msgspec.json.format(msgspec.json.encode(value), indent=0).decode()}"
        for key, value in request.items()
    ]
    return [*settings, *map(str.strip, template.splitlines())]
