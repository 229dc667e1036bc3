"""Each query's score at a point of a system's space: on the live index, or from scores fetched once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from sidecar.evaluation.metrics.graded import Graded, Grader
from sidecar.evaluation.metrics.metric import Metric
from sidecar.evaluation.scores import score_runs
from sidecar.model import PAIR, Floats, Json, Judgments, Query
from sidecar.progress import progress
from sidecar.project.project import Project
from sidecar.systems.base import System
from sidecar.systems.runner import Runner
from sidecar.systems.settings import SystemSettings
from sidecar.tuning.parts import Boosts, Pool, fetch_pool
from sidecar.tuning.space import PRESENT, Point, Space


@dataclass(frozen=True)
class LiveTrials:
    project: Project
    runner: Runner
    name: str
    space: Space
    metric: Metric
    queries: Sequence[Query]

    @property
    def depth(self) -> int:
        return self.metric.reach(self.project.depth)

    @property
    def judgments(self) -> Judgments:
        """Those of the queries, in their order."""
        ids = pl.DataFrame({"query_id": [query.id for query in self.queries]})
        return Judgments(ids.join(self.project.judgments.grades, "query_id", maintain_order="left"))

    def system_at(self, point: Point) -> System:
        return self.project.build(self.name, self.space.system_at(point))

    def only(self, rows: Sequence[int]) -> Self:
        return replace(self, queries=[self.queries[row] for row in rows])

    def scores_at(self, point: Point) -> Floats:
        [run] = self.runner.run([self.system_at(point)], self.queries, self.depth)
        project, metric = self.project, str(self.metric)
        evaluation = score_runs([run], self.judgments, [metric], (), project.conventions, project.depth)
        if point == PRESENT:
            evaluation.log_warnings()
        return evaluation.systems[self.name].values(metric)


class OfflineTrials:
    """Ranks a pool of each query's documents again, for the boosts that a point gives."""

    def __init__(self, live: LiveTrials, pool: Pool) -> None:
        self._live, self._pool = live, pool
        judgments = live.judgments
        self._ideal = Grader(judgments, judgments.query_ids).ideal
        grades = {
            (query, doc): grade for query, doc, grade in judgments.grades.select(*PAIR, "grade").iter_rows()
        }
        self._grades = np.full(pool.is_filled.shape, np.nan)
        for row, (query, doc_ids) in enumerate(zip(live.queries, pool.doc_ids, strict=True)):
            self._grades[row, : len(doc_ids)] = [grades.get((query.id, doc), np.nan) for doc in doc_ids]

    @classmethod
    def prepare(cls, live: LiveTrials) -> Self | None:
        """None unless the space changes nothing but the boosts and the tie breaker of one `multi_match`."""
        system, settings = live.runner.pinned(live.system_at(PRESENT)), live.space.system_at(PRESENT)
        if live.metric.skips_unjudged:
            return None
        if not (system.catalogue and _is_one_plain_request(settings) and _varies_only_boosts(live)):
            return None
        requests = [system.request(query) or {} for query in live.queries]
        boosts = Boosts.of(requests[0])
        if boosts is None or any(Boosts.of(request) != boosts for request in requests):
            return None
        with progress("Fetching the fields' scores", len(boosts.spread()) * len(requests)) as advance:
            pool = fetch_pool(system.catalogue, requests, boosts, 2 * live.depth + 20, advance)
        if pool is None:
            logging.getLogger(__name__).info(
                "the fields' scores cannot be told apart, so each trial is a run"
            )
        return cls(live, pool) if pool else None

    def scores_at(self, point: Point) -> Floats:
        live, pool = self._live, self._pool
        boosts = Boosts.of(_first_request(live, point))
        assert boosts
        order = np.argsort(-pool.scores(boosts), axis=1, kind="stable")[:, : live.depth]
        grades = np.take_along_axis(self._grades, order, axis=1)
        query, place = np.nonzero(~np.isnan(grades))
        hits = Graded(
            query, place + 1, grades[query, place], np.minimum(pool.is_filled.sum(axis=1), live.depth)
        )
        return live.metric.measure(hits, self._ideal, live.project.conventions, live.project.depth)


def _is_one_plain_request(settings: SystemSettings) -> bool:
    return not (settings.feedback or settings.routing or settings.embed or settings.rerank)


def _varies_only_boosts(live: LiveTrials) -> bool:
    requests = [_first_request(live, point) for point in (PRESENT, *live.space.corners())]
    present, *others = map(Boosts.of, requests)
    if present is None or any(
        not boosts or list(boosts.by_field) != list(present.by_field) for boosts in others
    ):
        return False
    return all(present.apply(request) == present.apply(requests[0]) for request in requests)


def _first_request(live: LiveTrials, point: Point) -> Json:
    return live.system_at(point).request(live.queries[0]) or {}
