"""Measuring one night, and comparing it with the earlier ones."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from sidecar.cluster.indices import engine_version
from sidecar.errors import InputError, SettingsError, SidecarError
from sidecar.evaluation.metrics.metric import depth_needed
from sidecar.evaluation.scores import Scores, score_runs
from sidecar.evaluation.sources import shares_by_source
from sidecar.evaluation.summary import RunSummary
from sidecar.experiments.gate.job import needs_latency, needs_of
from sidecar.experiments.gate.traffic import Traffic
from sidecar.experiments.sides import Options, run_sides
from sidecar.formats.tables.options import FileOptions
from sidecar.judgments.sheets import require_blank
from sidecar.logs.usability import Usability, usability
from sidecar.model import Run
from sidecar.nightly.attribution import Attribution
from sidecar.nightly.store.night import Night, Record, SystemRecord
from sidecar.nightly.store.records import History
from sidecar.nightly.watch import Watch
from sidecar.project.project import Project
from sidecar.reports.origin import current_commit
from sidecar.systems.runner import Runner
from sidecar.systems.titles import find_titles, first_page_ids

log = logging.getLogger(__name__)


@dataclass
class Recording:
    """One night's work. `out` is the folder for sheets of results to grade."""

    project: Project
    history: History
    out: Path | None = None
    traffic: Traffic | None = None
    runner: Runner = field(default_factory=Runner)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def earlier(self) -> list[Record]:
        return [record for record in self.history.records() if record.systems]

    def measure(self, time: datetime) -> Night:
        with self.runner:
            return self._measure(time)

    def _measure(self, time: datetime) -> Night:
        project, settings = self.project, self.project.settings
        metrics = [*settings.gate.metrics, *settings.metrics]
        for damage in self.history.damage():
            self._note(damage)
        runs = self._run()
        evaluation = score_runs(
            runs, project.judgments, metrics, project.queries, project.conventions, project.depth
        )
        evaluation.log_warnings()
        systems = {
            name: self._compared(self._described(scores), scores.run)
            for name, scores in evaluation.systems.items()
        }
        titles, figures = self._titles(runs, systems), self._usability()
        record = Record(
            time,
            commit=current_commit(project.folder),
            systems=systems,
            metrics=evaluation.metrics,
            queries=len(evaluation.query_ids),
            depth=evaluation.depth,
            conventions=project.conventions,
            notes=(*evaluation.warnings, *self.notes),
        )
        scores = {name: scores.per_query for name, scores in evaluation.systems.items()}
        by_name = {run.name: run for run in runs}
        return Night(record, by_name, scores, project.judgments, project.queries, titles, figures)

    def _run(self) -> list[Run]:
        project, settings = self.project, self.project.settings
        systems = project.systems(settings.nightly.systems or project.default_systems())
        if marked := [system.name for system in systems if system.uses_marks]:
            raise SettingsError(f"{marked[0]} uses marks, which a night has none of: drop it from [nightly]")
        needs = needs_of(project, self.traffic)
        needs = dataclasses.replace(
            needs, depth=max(needs.depth, depth_needed(settings.metrics, project.depth))
        )
        return run_sides(project, self.runner, systems, needs, Options(needs_latency(settings.gate))).runs

    def _described(self, scores: Scores) -> SystemRecord:
        run = scores.run
        summary = RunSummary(run.name, run)
        catalogue = self.project.system(run.name).catalogue
        return SystemRecord(
            outcome="pass",
            scores=scores.estimates,
            efficiency=summary.efficiency,
            judged=scores.judged_share(),
            provenance=run.provenance,
            depth=run.depth,
            drift=summary.drift,
            documents=run.provenance.documents,
            engine=engine_version(catalogue.target.cluster) if catalogue else None,
            sources=shares_by_source(scores, self.project.judgments),
        )

    def _compared(self, system: SystemRecord, run: Run) -> SystemRecord:
        own = [record for record in self.earlier if run.name in record.systems]
        if missing := run.provenance.missing_fields:
            self._note(f"{run.name} names fields that its index lacks: {', '.join(map(repr, missing))}")
        attribution = Attribution(self.project, self.runner, run, self.traffic)
        system = Watch(attribution, self.history, own, self._note).compared(system)
        for note in attribution.gatekeeper.notes:
            self._note(note)
        return replace(system, sheet=self._write_sheet(system, attribution))

    def _write_sheet(self, system: SystemRecord, attribution: Attribution) -> str | None:
        """Write the results whose grades would settle the outcome, if there are any, and name the file."""
        rulings = [
            attribution.rulings[change.record]
            for change in (system.change, system.baseline)
            if change and change.needs_grades and change.record in attribution.rulings
        ]
        if not (self.out and rulings) or system.outcome == "pass":
            return None
        try:
            sheet = _free_sheet(self.out, attribution.run.name, self.project.settings.files)
            attribution.gatekeeper.write_sheet(rulings[0], sheet)
        except (SidecarError, OSError) as error:
            self._note(f"the sheet of results to grade is not written: {error}")
            return None
        return str(sheet)

    def _titles(self, runs: Sequence[Run], systems: Mapping[str, SystemRecord]) -> dict[str, str]:
        """Those of tonight's first pages and of the nights that they were compared with.

        The last night's titles are carried over, since a document may have left the index.
        """
        changes = [
            change for system in systems.values() for change in (system.last, system.baseline) if change
        ]
        compared = {change.record for change in changes}
        titles: dict[str, str] = {}
        try:
            titles = find_titles(self.project.systems(systems), first_page_ids(runs))
            nights = [self.history.night(record) for record in self.earlier if record.id in compared]
            shown = {doc for night in nights for doc in first_page_ids(night.runs.values())}
            for night in reversed(nights):
                titles = {doc: night.titles[doc] for doc in shown & night.titles.keys()} | titles
            titles |= find_titles(self.project.systems(systems), shown - titles.keys())
        except SidecarError as error:
            self._note(f"some titles are missing: {error}")
        return dict(sorted(titles.items()))

    def _usability(self) -> Usability | None:
        try:
            return usability(self.project.read_log()) if self.project.has_log else None
        except SidecarError as error:
            self._note(f"usability is left out: {error}")
            return None

    def _note(self, text: str) -> None:
        if text not in self.notes:
            log.warning("%s", text)
            self.notes.append(text)


def _free_sheet(folder: Path, system: str, options: FileOptions) -> Path:
    """A blank sheet of an earlier night is replaced. One with grades stays, and the new one gets a number."""
    path, number = folder / f"unjudged-{system}.csv", 1
    while path.exists():
        with suppress(InputError):
            require_blank(path, options)
            return path
        number += 1
        path = folder / f"unjudged-{system}-{number}.csv"
    return path
