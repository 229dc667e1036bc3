"""One night: measure, record, write the page, publish and notify."""

import logging
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sidecar.errors import SettingsError, SidecarError, after_verdict
from sidecar.experiments.gate.gatekeeper import require_judge
from sidecar.experiments.gate.traffic import Traffic
from sidecar.nightly.notify import notify
from sidecar.nightly.publish import publish
from sidecar.nightly.recording import Recording
from sidecar.nightly.report import NightlyReport
from sidecar.nightly.store.night import Record
from sidecar.nightly.store.records import History
from sidecar.nightly.stored import stored_report, write_page
from sidecar.project.project import Project

log = logging.getLogger(__name__)


def nightly(project: Project, out: Path, time: datetime | None = None) -> NightlyReport:
    """A night that fails is recorded and announced as failed, and then its error is raised."""
    if not project.has_judgments:
        raise SettingsError("a night needs judgments: set `judgments`")
    time = (time or datetime.now()).astimezone(UTC)
    history = History(project.settings.history)
    try:
        night = _recording(project, history, out).measure(time)
        record = night.record
        with after_verdict(NightlyReport([record], project.settings).exit_code):
            record = history.add(night)
    except Exception as error:
        # An unexpected error may quote anything, such as a document.
        cause = str(error) if isinstance(error, SidecarError) else f"an unexpected {type(error).__name__}"
        _announce_failure(project, out, Record(time, error=cause))
        raise
    return _announce(project, out, record)


def _recording(project: Project, history: History, out: Path) -> Recording:
    require_judge(project)
    traffic = Traffic.of(project)
    judged = traffic.judged_project() if traffic else project
    if judged is None:
        raise SettingsError(
            "a night needs judged queries apart from the traffic's sheets: add them to `judgments`"
        )
    return Recording(judged, history, out, traffic)


def _announce_failure(project: Project, out: Path, record: Record) -> None:
    try:
        record = History(project.settings.history).add(record)
    except SidecarError as error:
        if str(error) != record.error:
            log.warning("%s", error)
    _announce(project, out, record)


def _announce(project: Project, out: Path, record: Record) -> NightlyReport:
    """Whatever else goes wrong, the webhooks are told. A record without an id could not be stored."""
    report = NightlyReport([record], project.settings)
    try:
        with after_verdict(report.exit_code):
            if record.id:
                report = stored_report(project, until=record.id)
            write_page(report, out)
    finally:
        undelivered = notify(report)
    try:
        if project.settings.nightly.publish and record.id:
            publish(project, [record])
    except SidecarError as error:
        undelivered.append(f"publishing failed: {error}; `sidecar report --publish` catches up")
        log.warning("%s", undelivered[-1])
    return replace(report, undelivered=undelivered)
