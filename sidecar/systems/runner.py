"""The one way in which jobs run systems, so that all get the same checks."""

from collections.abc import Hashable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from sidecar.model import Marks, Query, Run
from sidecar.progress import progress
from sidecar.systems.base import System

if TYPE_CHECKING:
    from sidecar.cluster.pinning.snapshot import Snapshot

QUERIES_PER_TURN = 1_000


class Runner(ExitStack):
    """Runs systems for one job, inside a `with` block. All its runs see one state of each index, or fail."""

    def __init__(self) -> None:
        super().__init__()
        self._snapshots: dict[Hashable, Snapshot] = {}

    def run(
        self,
        systems: Sequence[System],
        queries: Sequence[Query],
        depth: int,
        marks: Marks | None = None,
        *,
        count_hits: bool = False,
    ) -> list[Run]:
        """A run for each system."""
        pinned = [self.pinned(system, len(queries) * depth) for system in systems]
        runs = _in_turns(pinned, queries, depth, marks, count_hits)
        self.check_unchanged()
        return runs

    def check_unchanged(self) -> None:
        for snapshot in self._snapshots.values():
            snapshot.check_unchanged()

    def pinned(self, system: System, expected_hits: int = 0) -> System:
        """The system at this job's state of its index, for searches other than runs."""
        if system.catalogue is None:
            return system
        from sidecar.cluster.pinning.snapshot import Snapshot

        target = system.catalogue.target
        key = (id(target.cluster), target.index, system.fits_a_point_in_time)
        if key not in self._snapshots:
            snapshot = Snapshot(target, point_in_time=system.fits_a_point_in_time)
            self._snapshots[key] = self.enter_context(closing(snapshot))
        self._snapshots[key].expected_hits += expected_hits
        return system.at(self._snapshots[key])


def _in_turns(
    systems: Sequence[System], queries: Sequence[Query], depth: int, marks: Marks | None, count_hits: bool
) -> list[Run]:
    """Where writes can be seen, turns keep the searches for one query moments apart."""
    size = QUERIES_PER_TURN if len(systems) > 1 else len(queries)
    turns = [queries[start : start + size] for start in range(0, len(queries), size or 1)] or [queries]
    parts: list[list[Run]] = [[] for _ in systems]
    names = ", ".join(system.name for system in systems)
    with progress(f"Running {names}", len(queries) * len(systems), shared=True):
        for turn in turns:
            for system, done in zip(systems, parts, strict=True):
                done.append(system.run(turn, depth, marks, count_hits=count_hits))
    return [replace(_joined(done), queries=tuple(queries)) for done in parts]


def _joined(parts: Sequence[Run]) -> Run:
    return replace(parts[0], rankings=pl.concat((part.rankings for part in parts), how="diagonal"))
