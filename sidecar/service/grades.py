"""The grades that the page shows: the judgments as their files are now, and the stored ratings."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import Lock

import polars as pl
from cachetools import LRUCache, cached

from sidecar.judgments.store import RatingStore
from sidecar.model import Judgments, Query
from sidecar.project.project import Project
from sidecar.spelling import normalise, normalise_all


class Grades:
    """A project's queries and judgments, which are read again when one of their files has changed."""

    def __init__(self, project: Project) -> None:
        settings = project.settings
        self.store = RatingStore(settings.history)
        self._files = [*settings.judgments, *filter(None, [settings.queries])]
        self._project_at = cached(LRUCache(1), lock=Lock())(lambda _: project.overridden({}))
        self._spellings_of = cached(LRUCache(1), lock=Lock())(lambda now: _spellings(now.queries))

    @property
    def project(self) -> Project:
        return self._project_at(change_times(self._files))

    @property
    def in_files(self) -> Judgments | None:
        return self.project.judgments_if_any

    def known_query(self, text: str) -> Query | None:
        """The first query with this text or, failing that, with another spelling of it.

        A query that was graded from a sheet may be known only from its stored ratings.
        """
        key = normalise(text)
        alike = self._spellings_of(self.project).get(key)
        if not alike:
            alike = _spellings(self.store.judgments().queries).get(key, [])
        same = [query for query in alike if query.text == text]
        return next(iter(same or alike), None)

    def of_query(self, query_id: str) -> dict[str, float]:
        """The grades by document id, the highest first."""
        is_own = pl.col("query_id") == query_id
        if judgments := self.in_files:
            judgments = Judgments(judgments.grades.filter(is_own), (), judgments.every_rating.filter(is_own))
        grades = self.store.over(judgments).grades.filter(is_own)
        best_first = grades.sort("grade", "doc_id", descending=[True, False])
        return dict(best_first.select("doc_id", "grade").iter_rows())


def change_times(paths: Iterable[Path]) -> tuple[int | None, ...]:
    return tuple(path.stat().st_mtime_ns if path.exists() else None for path in paths)


def _spellings(queries: Sequence[Query]) -> dict[str, list[Query]]:
    spellings: dict[str, list[Query]] = {}
    keys = normalise_all(query.text for query in queries)
    for key, query in zip(keys, queries, strict=True):
        spellings.setdefault(key, []).append(query)
    return spellings
