"""What every kind of system offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Self

import polars as pl
from msgspec import Struct

from sidecar.errors import SettingsError
from sidecar.feedback.settings import Feedback
from sidecar.model import (
    MEASUREMENTS,
    RANKINGS,
    TOP,
    Json,
    Judgments,
    Mark,
    Marks,
    Query,
    Run,
    SearchHit,
    SearchResults,
)
from sidecar.progress import progress

if TYPE_CHECKING:
    from sidecar.cluster.catalogue import Catalogue
    from sidecar.cluster.pinning.snapshot import Snapshot

ROWS_PER_CHUNK = 250


class Ranking(Struct, gc=False):
    doc_ids: list[str]
    took_ms: float
    total_hits: int | None = None


class System(ABC):
    """One named way to turn a query into a ranking. `catalogue` is the index behind it, if one is known."""

    name: str
    catalogue: "Catalogue | None" = None
    feedback: Feedback | None = None
    judged: Callable[[], Judgments] | None = None
    """Where a metric skips unjudged results: the judgments whose documents a run must rank at any depth."""

    @property
    def uses_marks(self) -> bool:
        return self.feedback is not None and self.feedback.source == "marks"

    @property
    def fits_a_point_in_time(self) -> bool:
        return False

    @abstractmethod
    def run(
        self, queries: Sequence[Query], depth: int, marks: Marks | None = None, *, count_hits: bool = False
    ) -> Run:
        """Rank for every query, or raise. Jobs call this through a Runner, which checks what the run saw."""

    def at(self, snapshot: "Snapshot") -> Self:
        """The same system, searching a snapshot of its index."""
        return self

    def with_feedback(self, feedback: Feedback | None) -> "System":
        """The same system with other feedback, or with none."""
        if feedback:
            raise SettingsError(f"{self.name} is an endpoint or a function, on which feedback cannot act")
        return self

    def request(self, query: Query) -> Json | None:
        """The request that ranks the query; None where the system is not one request to an index."""
        return None

    def search(self, query: Query, size: int, marks: Sequence[Mark] = ()) -> SearchResults:
        """One ranking, to be shown."""
        [row] = self.run([query], size, {query.id: marks}).rankings.to_dicts()
        titles = self.titles(row["doc_ids"]) or {}
        ranked = enumerate(row["doc_ids"], 1)
        hits = [SearchHit(rank, doc_id, titles.get(doc_id, "")) for rank, doc_id in ranked]
        return SearchResults(query.text, self.name, hits, [], row["took_ms"])

    def titles(self, doc_ids: Iterable[str]) -> dict[str, str] | None:
        """The titles of those documents that exist; None where the system has no index to ask."""
        return self.catalogue.titles(doc_ids) if self.catalogue else None

    def time(self, query: Query, marks: Sequence[Mark] = ()) -> float:
        """The milliseconds that one search takes as the application sends it."""
        took: float = self.run([query], TOP).rankings["took_ms"].item()
        return took


def collect(name: str, queries: Sequence[Query], rankings: Iterable[Ranking]) -> pl.DataFrame:
    """The rankings of a run as columns, converted as they arrive so that few ids are ever Python objects."""
    remaining = iter(rankings)
    chunks = [_columns([])]
    with progress(f"Running {name}", len(queries)) as advance:
        while chunk := list(islice(remaining, ROWS_PER_CHUNK)):
            chunks.append(_columns(chunk))
            advance(len(chunk))
    frame = pl.concat(chunks).insert_column(
        0, pl.Series("query_id", [query.id for query in queries], pl.String)
    )
    return frame.drop("total_hits") if frame["total_hits"].has_nulls() else frame


def _columns(rankings: list[Ranking]) -> pl.DataFrame:
    columns = {key: [getattr(ranking, key) for ranking in rankings] for key in Ranking.__struct_fields__}
    return pl.DataFrame(columns, schema={key: (RANKINGS | MEASUREMENTS)[key] for key in columns})
