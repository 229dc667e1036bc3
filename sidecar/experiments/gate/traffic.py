"""The gate's sample of real queries, and the grades that a project has for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl
from msgspec import structs

from sidecar.errors import InputError
from sidecar.evaluation.metrics.metric import Metric
from sidecar.evaluation.traffic.draw import DRAW, Draw
from sidecar.evaluation.traffic.standing import Standing
from sidecar.evaluation.traffic.swings import Swings, traffic_metric
from sidecar.evaluation.validation import reworded
from sidecar.formats.queries import read_queries
from sidecar.judgments.resolve import SOURCE, graded, resolve, with_details
from sidecar.model import GRADES, PAIR, Judgments, Query, Run
from sidecar.project.project import Project
from sidecar.wording import some


@dataclass(frozen=True)
class Traffic:
    project: Project
    queries: tuple[Query, ...]
    metric: Metric

    @classmethod
    def of(cls, project: Project) -> Self | None:
        """None if the settings name no traffic."""
        settings = project.settings
        if not settings.gate.traffic:
            return None
        metric = traffic_metric(settings.gate.metric, project.conventions)
        traffic = cls(project, read_queries(settings.gate.traffic, settings.files), metric)
        if clashes := reworded(traffic.queries, traffic._known_queries):
            raise InputError(
                f"{settings.gate.traffic} has ids that stand for other queries in the judgments or queries "
                f"({some(clashes)}): give the traffic ids of its own, or none"
            )
        return traffic

    def standing(self, baseline: Run, candidate: Run, queries: Sequence[Query]) -> Standing:
        """Where the change stands on these queries of the traffic."""
        draw = Draw.of(Swings.between(baseline, candidate, queries, self.metric))
        return Standing(draw, self.project.settings.gate.margin, *self._grades)

    def judged_project(self) -> Project | None:
        """The project for rules on judged queries; None if it has none.

        It leaves out the queries that only the traffic's sheets grade: those are no fair sample, and only
        some of their results have a grade.
        """
        if not self.project.has_judgments:
            return None
        judgments = self.project.judgments
        own = with_details(graded(judgments.every_rating), DRAW).filter(pl.col(DRAW).is_null())["query_id"]
        if own.is_empty():
            return None
        is_own = pl.col("query_id").is_in(own.implode())
        kept = replace(
            judgments, grades=judgments.grades.filter(is_own), ratings=judgments.every_rating.filter(is_own)
        )
        return self._project_with(kept, self._known_queries)

    def unjudged_project(self, queries: Sequence[Query]) -> Project:
        """The project without judgments, which runs these queries and the traffic."""
        return self._project_with(None, queries)

    def _project_with(self, judgments: Judgments | None, queries: Sequence[Query]) -> Project:
        own = {query.id for query in queries}
        both = (*queries, *(query for query in self.queries if query.id not in own))
        both = tuple(map(self._with_params, both))
        inputs = replace(self.project.inputs, judgments=judgments, queries=both)
        return self.project.overridden({"judgments": []}, inputs)

    @cached_property
    def _by_id(self) -> dict[str, Query]:
        return {query.id: query for query in self.queries}

    @cached_property
    def _known_queries(self) -> list[Query]:
        return list(map(self._with_params, self.project.queries))

    def _with_params(self, query: Query) -> Query:
        """A file of grades seldom repeats the params of its queries."""
        twin = self._by_id.get(query.id)
        return (
            structs.replace(query, params=twin.params) if twin and twin.params and not query.params else query
        )

    @cached_property
    def _grades(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """People's grades and a model's, under the ids of the traffic. Clicks and marks count as people's."""
        if not self.project.has_judgments:
            return GRADES.to_frame(), GRADES.to_frame()
        ratings = graded(self.project.judgments.every_rating)
        people, model = (
            self._for_traffic(resolve(part).grades) if part.height else GRADES.to_frame()
            for part in (ratings.filter(SOURCE != "model"), ratings.filter(SOURCE == "model"))
        )
        return people, model

    def _for_traffic(self, grades: pl.DataFrame) -> pl.DataFrame:
        """A query of the traffic has the grades of its id, and then those of the same query under another."""
        by_text: dict[str, list[Query]] = {}
        for known in self._known_queries:
            by_text.setdefault(known.text, []).append(known)
        twins = [
            (known.id, query.id)
            for query in self.queries
            for known in by_text.get(query.text, ())
            if known.params == query.params or (known.id == known.text and not known.params)
        ]
        ids = pl.DataFrame(twins, dict.fromkeys(("query_id", "twin"), pl.String), orient="row")
        copied = grades.join(ids, "query_id", maintain_order="left").with_columns(query_id="twin")
        both = pl.concat(part.select(GRADES.names()) for part in (grades, copied))
        return both.unique(PAIR, keep="first", maintain_order=True)
