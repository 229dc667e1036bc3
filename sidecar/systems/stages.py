"""The stages of a system with feedback: one expands the text, and then one moves the kNN vectors."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, tee
from operator import itemgetter

import polars as pl
from msgspec import structs

from sidecar.cluster.catalogue import Catalogue
from sidecar.feedback.cache import VectorCache
from sidecar.feedback.expander import Expanded
from sidecar.feedback.knn.clauses import searches_only_vectors
from sidecar.feedback.knn.moving import MarkedRequest, Moved, move_all
from sidecar.feedback.settings import Feedback
from sidecar.model import MEASUREMENTS, Json, Mark, Marks, Query, Run
from sidecar.systems.feedback import FeedbackStage
from sidecar.systems.models.embedding import QUERIES_PER_STEP, EmbeddedRequests
from sidecar.systems.templates.template import Requests
from sidecar.wording import some

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stages:
    """Applies feedback to the requests of one system. Only marks move a vector."""

    name: str
    feedback: Feedback
    catalogue: Catalogue
    originals: EmbeddedRequests
    cache: VectorCache

    def expand(self, query: Query, marks: Sequence[Mark]) -> Expanded:
        [([query], has_text)] = self._groups([query])
        if has_text:
            expanded = self._text_stage().expand(query, marks)
        else:
            expanded = Expanded(self.originals.render_one(query))
        if self.feedback.source != "marks":
            return expanded
        moved = self._knn_stage().move(query, expanded.request, marks)
        return structs.replace(expanded.moved_to(moved.request), took_ms=expanded.took_ms + moved.took_ms)

    def run(
        self, queries: Sequence[Query], marks: Marks, run_of: Callable[[Sequence[Query], Iterable[Json]], Run]
    ) -> Run:
        """The run that `run_of` makes of the changed requests, with what each stage measured."""
        parts = []
        for group, has_text in self._groups(queries):
            text = self._text_stage() if has_text else None
            knn = self._knn_stage() if self.feedback.source == "marks" else None
            requests = text.requests(group, marks) if text else self.originals.render(group)
            run = run_of(group, knn.requests(group, requests, marks) if knn else requests)
            run = text.measured(run) if text else run
            parts.append(knn.measured(run) if knn else run)
        return replace(parts[0], rankings=pl.concat((part.rankings for part in parts), how="diagonal"))

    def _groups(self, queries: Sequence[Query]) -> Iterator[tuple[Sequence[Query], bool]]:
        """The queries in order and with their vectors, in groups that have text to expand or have none."""
        template = self.originals.template
        may_have_vectors = self.originals.embedders or template is None or "knn" in template.source
        if not (queries and may_have_vectors):
            yield queries, True
            return
        for start in range(0, len(queries), QUERIES_PER_STEP):
            embedded = list(self.originals.embedded(queries[start : start + QUERIES_PER_STEP]))
            have_text = map(self._has_text, embedded, self.originals.render(embedded))
            for has_text, pairs in groupby(zip(embedded, have_text, strict=True), key=itemgetter(1)):
                yield [query for query, _ in pairs], has_text

    def _has_text(self, query: Query, request: Json) -> bool:
        """Where nothing else could act, the text stage runs, and says why it cannot."""
        return self.feedback.source != "marks" or not searches_only_vectors(request, query.text)

    def _text_stage(self) -> FeedbackStage:
        return FeedbackStage(self.name, self.feedback, self.catalogue, self.originals, self.cache)

    def _knn_stage(self) -> "KnnStage":
        return KnnStage(self.name, self.catalogue, self.originals)


@dataclass
class KnnStage:
    """Moves the vectors of one run, and keeps what each move cost."""

    name: str
    catalogue: Catalogue
    originals: Requests
    _done: list[Moved] = field(default_factory=list)
    _modes: list[str | None] = field(default_factory=list)

    def move(self, query: Query, request: Json, marks: Sequence[Mark]) -> Moved:
        [moved] = self._move_all([query], [request], {query.id: marks})
        self._warn_of_ignored(moved.ignored)
        return moved

    def requests(self, queries: Sequence[Query], requests: Iterable[Json], marks: Marks) -> Iterator[Json]:
        to_move, originals = tee(requests)
        for original, moved in zip(originals, self._move_all(queries, to_move, marks), strict=True):
            self._modes.append(Expanded(original).moved_to(moved.request).mode)
            self._done.append(structs.replace(moved, request={}))
            yield moved.request

    def measured(self, run: Run) -> Run:
        """The run that `requests` gave, with the time of each move."""
        self._warn_of_ignored([doc_id for moved in self._done for doc_id in moved.ignored])
        extra_ms = pl.Series([moved.took_ms for moved in self._done], dtype=pl.Float64)
        rankings = run.rankings.with_columns(took_ms=pl.col("took_ms") + extra_ms)
        if "added_terms" not in rankings:
            # Reports know a run with feedback by this column.
            rankings = rankings.with_columns(added_terms=pl.lit([], MEASUREMENTS["added_terms"]))
        modes = pl.Series("feedback_mode", self._modes, pl.String)
        of_text = rankings.get_column("feedback_mode", default=modes)
        return replace(run, rankings=rankings.with_columns(pl.coalesce(modes, of_text)))

    def _move_all(self, queries: Sequence[Query], requests: Iterable[Json], marks: Marks) -> Iterator[Moved]:
        marked = (
            MarkedRequest(request, marks.get(query.id, ()), self.originals.routing(query))
            for query, request in zip(queries, requests, strict=True)
        )
        return move_all(self.catalogue.target, self.catalogue.ids, marked)

    def _warn_of_ignored(self, doc_ids: Sequence[str]) -> None:
        if doc_ids:
            log.warning(
                "%s: marks on documents that have no vector or that the filters exclude do not move "
                "the query vector: %s",
                self.name,
                some(doc_ids),
            )
