"""The stored history as a report. It needs no cluster and no judgments."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sidecar.errors import InputError
from sidecar.formats.io.text import write_text
from sidecar.nightly.report import NightlyReport
from sidecar.nightly.store.records import History
from sidecar.project.project import Project
from sidecar.wording import day, suggest

log = logging.getLogger(__name__)


def stored_report(project: Project, until: int | None = None) -> NightlyReport:
    """As of now or, with `until`, as of that record."""
    history = History(project.settings.history)
    records = [record for record in history.records() if until is None or record.id <= until]
    if not records:
        raise InputError(f"{history.folder} has no night yet: record one with `sidecar nightly`")
    latest = [record for record in records if record.systems][-1:]
    compared = {system.change.record for one in latest for system in one.systems.values() if system.change}
    nights = {record.id: history.night(record) for record in latest}
    for record in records:
        if record.id in compared:
            with suppress(InputError):  # the page then has no earlier side
                nights[record.id] = history.night(record)
    if until:
        return NightlyReport(records, project.settings, nights)
    for damage in history.damage():
        log.warning("%s", damage)
    return NightlyReport(records, project.settings, nights, now=datetime.now(UTC))


def write_page(report: NightlyReport, out: Path) -> None:
    page = out / "index.html"
    write_text(page, report.html())
    log.info("the report is %s", page)


def accept(project: Project, names: Sequence[str]) -> None:
    """Make the last night the baseline of these systems, or of all that have a regression."""
    history = History(project.settings.history)
    newest = history.newest_by_system()
    regressed = [name for name, record in newest.items() if record.systems[name].open_regression]
    if not regressed:
        raise InputError(
            f"{history.folder} has no regression to accept: `sidecar report` shows the last night"
        )
    for name in names:
        if name not in regressed:
            raise InputError(f"{name!r} has no regression to accept: {suggest(name, regressed)}")
    for name in names or regressed:
        history.accept(newest[name], name)
        log.info(
            "%s is now compared with %s; its floors and assertions still apply", name, day(newest[name].time)
        )


def maintain(project: Project, *, publish: bool, prune_to: int | None) -> None:
    """Publishing comes first, so that nothing is pruned unless it has been sent."""
    history = History(project.settings.history)
    if publish:
        from sidecar.nightly.publish import publish as send

        records = history.records()
        send(project, records)
        log.info("records published: %s", len(records))
    if prune_to:
        log.info("records deleted: %s", history.prune(prune_to))
