"""The sides of an experiment, each a system, a run file or a run, turned into runs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from sidecar.errors import ClusterError, SettingsError
from sidecar.experiments.inspection import with_index_facts
from sidecar.experiments.saving import save_runs, saved_depth
from sidecar.formats.runs import read_run
from sidecar.model import Judgments, Marks, Query, Run
from sidecar.project.project import Project
from sidecar.systems.base import System
from sidecar.systems.latency import with_latency
from sidecar.systems.runner import Runner
from sidecar.systems.titles import find_titles, first_page_ids

Side: TypeAlias = str | Path | Run
"""Text is a system's name if a system has it, and otherwise a path."""


@dataclass(frozen=True)
class Options:
    """What an experiment may be asked for beyond the settings."""

    latency: bool = False
    simulate_marks: int | None = None
    save_runs: Path | None = None
    explain: bool = False
    unjudged: Path | None = None
    unjudged_limit: int | None = None


NO_OPTIONS = Options()
UNJUDGED_LIMIT = 200


@dataclass(frozen=True)
class Needs:
    """What live systems must fetch. `also` are queries to run although they may have no judgment."""

    depth: int
    count_hits: bool = False
    also: Sequence[Query] = ()
    index_facts: bool = False


@dataclass(frozen=True)
class Sides:
    """A run for each side, and its system where it is live. `judgments` are those to score them by."""

    runs: list[Run]
    systems: list[System | None]
    judgments: Judgments | None

    def titles(self) -> dict[str, str]:
        try:
            return find_titles(filter(None, self.systems), first_page_ids(self.runs))
        except ClusterError as error:
            logging.getLogger(__name__).warning("the page has no titles: %s", error)
            return {}


def resolve(project: Project, side: Side) -> System | Run:
    if isinstance(side, Run):
        return side
    path = Path(side)
    looks_like_a_file = path.is_file() or path.suffix or path.name != side
    if side in project.system_names or (project.system_names and not looks_like_a_file):
        return project.system(str(side))
    return read_run(path, project.settings.files)


def run_sides(
    project: Project, runner: Runner, sides: Sequence[System | Run], needs: Needs, options: Options
) -> Sides:
    """Run the live sides, once each, and keep the saved ones as they are."""
    live = list({side.name: side for side in sides if isinstance(side, System)}.values())
    judgments = project.judgments_if_any
    folder = options.save_runs
    replaced_depth = max((saved_depth(folder, system.name) for system in live if folder), default=0)
    depth = max(needs.depth, replaced_depth)
    queries = _queries(project, needs) if live else []
    marks: Marks = {}
    if options.simulate_marks:
        from sidecar.experiments.simulation import simulate_marks

        if any(isinstance(side, Run) for side in sides):
            raise SettingsError(
                "`simulate_marks` takes the marked results out of every side, so name only systems"
            )
        if replaced_depth:
            raise SettingsError(
                f"`simulate_marks` takes results out of the runs, so they cannot replace those in {folder}"
            )
        runs, judgments, marks = simulate_marks(project, runner, live, options.simulate_marks, depth)
    else:
        _refuse_marks(sides)
        runs = runner.run(live, queries, depth, count_hits=needs.count_hits)
    if options.latency and live:
        runs = with_latency(live, runs, queries, marks)
    if folder or needs.index_facts:
        runs = [
            with_index_facts(run, runner.pinned(system), queries)
            for run, system in zip(runs, live, strict=True)
        ]
    if folder:
        save_runs(runs, folder)
    by_name = {run.name: run for run in runs}
    return Sides(
        [side if isinstance(side, Run) else by_name[side.name] for side in sides],
        [None if isinstance(side, Run) or options.simulate_marks else side for side in sides],
        judgments,
    )


def _queries(project: Project, needs: Needs) -> list[Query]:
    return list({query.id: query for query in (*project.queries_to_run, *needs.also)}.values())


def _refuse_marks(sides: Sequence[System | Run]) -> None:
    for side in sides:
        if side.uses_marks:
            raise SettingsError(
                f"{side.name} uses marks, and would gain by repeating them: "
                "measure live systems with `simulate_marks`, which scores only the other results"
            )
