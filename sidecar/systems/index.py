"""A system that sends a request to an index."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain, islice, tee
from typing import Any, Self

import msgspec

from sidecar.cluster.catalogue import Catalogue
from sidecar.cluster.indices import Layout, describe
from sidecar.cluster.pinning.id_table import AddressedHit, IdTable
from sidecar.cluster.pinning.snapshot import Snapshot
from sidecar.cluster.request.bodies import DEFAULT_SIZE, plan
from sidecar.cluster.request.source import source_with
from sidecar.cluster.search import Hit, Search, SearchReply, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.errors import SettingsError
from sidecar.feedback.cache import VectorCache
from sidecar.feedback.expander import Expanded
from sidecar.feedback.settings import Feedback
from sidecar.model import Definition, Json, Mark, Marks, Provenance, Query, Run, SearchHit, SearchResults
from sidecar.systems.base import Ranking, System, collect
from sidecar.systems.judged import with_judged_below
from sidecar.systems.models.embedding import EmbeddedRequests
from sidecar.systems.models.model import Folders
from sidecar.systems.settings import SystemSettings
from sidecar.systems.stages import Stages
from sidecar.wording import suggest

log = logging.getLogger(__name__)


class Hits(msgspec.Struct, frozen=True):
    """A ranking as whole hits, with their scores and their source."""

    hits: list[Hit]
    took_ms: float
    total: int | None


class IndexSystem(System):
    """A request that is made from a template, expanded by feedback if there is any, and sent to an index."""

    catalogue: Catalogue

    def __init__(self, name: str, settings: SystemSettings, catalogue: Catalogue, folders: Folders) -> None:
        self.name = name
        self.settings = settings
        self.feedback = settings.feedback
        self.catalogue = catalogue
        self.target = catalogue.target
        self.requests = EmbeddedRequests(name, settings, self.target.cluster, folders)
        self.snapshot: Snapshot | None = None
        self._notes: set[str] = set()

    @property
    def fits_a_point_in_time(self) -> bool:
        """Inside one, a search cannot be routed, and Elasticsearch adds a key to any sort."""
        template = self.requests.template
        if self.settings.routing or template is None:
            return False
        source = template.source + repr(self.settings.params)
        return "search_after" not in source and not ("sort" in source and "rescore" in source)

    def at(self, snapshot: Snapshot) -> Self:
        pinned = copy(self)
        pinned.snapshot = snapshot
        pinned.catalogue = self.catalogue.pinned(snapshot.pin)
        pinned.target = pinned.catalogue.target
        return pinned

    def with_feedback(self, feedback: Feedback | None) -> Self:
        other = copy(self)
        other.feedback = feedback
        return other

    def request(self, query: Query) -> Json:
        return self._expanded(query, ()).request

    def layout(self) -> Layout:
        """The indices as they are now. A misspelt field matches nothing, silently, so it is refused here."""
        searched = [field.partition("^")[0] for field in self.settings.fields]
        layout = describe(self.target, [self.settings.id_field, *searched])
        if missing := [field for field in searched if "*" not in field and field not in layout.fields]:
            problem = "; ".join(map(self.no_such_field, missing))
            if len(missing) == len(searched):
                raise SettingsError(problem)
            self._note(problem, logging.WARNING)
        return layout

    def no_such_field(self, field: str) -> str:
        known = [name for name in describe(self.target).fields if not name.startswith("_")]
        return f"index {self.target.index!r} has no field {field!r}; {suggest(field, known)}"

    def definition(self) -> Definition:
        settings = msgspec.structs.replace(
            self.settings, cluster=None, tune=None, feedback=self.feedback, embed={}, rerank=None
        )
        if (template := self.requests.template) and not settings.fields:
            settings = msgspec.structs.replace(
                settings,
                template=None,
                template_id=None,
                template_source=template.source,
                params=template.system.params,
            )
        definition = msgspec.json.decode(msgspec.json.encode(settings), type=Definition)
        embed = {param: embedder.description for param, embedder in self.requests.embedders.items()}
        return msgspec.structs.replace(definition, embed=embed)

    def provenance(self) -> Provenance:
        layout = self.layout()
        return Provenance(self.definition(), self.snapshot.indices if self.snapshot else layout.indices)

    def run(
        self, queries: Sequence[Query], depth: int, marks: Marks | None = None, *, count_hits: bool = False
    ) -> Run:
        provenance = self.provenance()

        def run_of(group: Sequence[Query], requests: Iterable[Json]) -> Run:
            if self.judged:
                requests = list(requests)
            rankings = collect(self.name, group, self.rank(group, requests, depth, count_hits=count_hits))
            run = Run(self.name, rankings, depth, provenance)
            if self.judged:
                return with_judged_below(run, self.judged(), self.catalogue, self.requests, group, requests)
            return run

        with self.requests.forgetting_bad_vectors():
            if self.feedback is None:
                return run_of(queries, self.requests.render(queries))
            return self._stages(self.feedback).run(queries, marks or {}, run_of)

    def rank(
        self, queries: Sequence[Query], requests: Iterable[Json], depth: int, *, count_hits: bool = False
    ) -> Iterator[Ranking]:
        """The ranking that each request gives, as ids alone. One call for many queries is the fastest."""
        ids, table = self.catalogue.ids, self._id_table()
        first, requests = _peek(requests)
        if table and all(map(table.serves, first)):
            yield from self._rank_by_table(table, queries, requests, depth, count_hits)
            return
        fetch = ids.fetch()
        for replies in self._replies(queries, requests, depth, lambda _: fetch, ids.hit_type, count_hits):
            yield _ranking(replies, ids.read_all, depth)

    def _id_table(self) -> IdTable | None:
        ids, snapshot = self.catalogue.ids, self.snapshot
        if ids.from_doc_values or not (snapshot and snapshot.notices_a_rebuild):
            return None
        return snapshot.shared(ids, lambda: IdTable.read_if_cheaper(self.target, ids, snapshot.expected_hits))

    def _rank_by_table(
        self, table: IdTable, queries: Sequence[Query], requests: Iterable[Json], depth: int, count_hits: bool
    ) -> Iterator[Ranking]:
        to_send, to_repeat = tee(requests)
        found = self._replies(queries, to_send, depth, table.fetch, table.hit_type, count_hits)
        for query, request, replies in zip(queries, to_repeat, found, strict=True):
            ranking = None
            with suppress(KeyError):
                ranking = _ranking(replies, table.read_all, depth) if table.serves(request) else None
            if ranking is None:
                [replies] = self._replies(
                    [query], [request], depth, lambda _: table.fetch_with_ids, AddressedHit, count_hits
                )
                ranking = _ranking(replies, table.learn, depth)
            yield ranking

    def search(self, query: Query, size: int, marks: Sequence[Mark] = ()) -> SearchResults:
        """The ids, the titles and the fields come in one round trip."""
        catalogue = self.catalogue
        with self.requests.forgetting_bad_vectors():
            expanded = self._expanded(query, marks)
            found = self._shown(query, expanded.request, size)
        if not found.hits:
            self.layout()  # names a misspelt field, if that is why
        hits = [
            SearchHit(rank, catalogue.ids.read(hit), catalogue.title(hit), hit.score, hit.source)
            for rank, hit in enumerate(found.hits, 1)
        ]
        took_ms = expanded.took_ms + found.took_ms
        return SearchResults(query.text, self.name, hits, list(expanded.terms), took_ms, expanded.mode)

    def time(self, query: Query, marks: Sequence[Mark] = ()) -> float:
        embedding_ms = sum(embedder.time(query.text) for embedder in self.requests.embedders.values())
        expanded = self._expanded(query, marks)
        return embedding_ms + expanded.took_ms + self._whole(query, expanded.request).took_ms

    def _shown(self, query: Query, request: Json, size: int) -> Hits:
        """The top hits, with the source that the request asks for."""
        fetch = self.catalogue.ids.fetch(addressed=True) | {"_source": self._source_for(request)}
        [found] = self._hits([query], [request], size, fetch)
        return found

    def _whole(self, query: Query, request: Json) -> Hits:
        """The hits of a request that is sent just as it is."""
        [outcome] = search_all(self.target, [Search(request, self.requests.routing(query))], Hit)
        reply = unwrap(outcome, self._subject(query))
        return Hits(reply.hits, reply.took, reply.total)

    def _needed_fields(self) -> list[str]:
        """What a hit must have in its source, whatever the request asks for."""
        return [*self.catalogue.title_fields, *self.catalogue.ids.source_keys]

    def _source_for(self, request: Json) -> Json:
        return source_with(request.get("_source", True), self._needed_fields())

    def _hits(
        self,
        queries: Sequence[Query],
        requests: Iterable[Json],
        depth: int,
        fetch: Json,
        *,
        count_hits: bool = False,
    ) -> Iterator[Hits]:
        """The first page of each request, then what a deeper search adds to it."""
        read_id = self.catalogue.ids.read
        for first, *others in self._replies(queries, requests, depth, lambda _: fetch, Hit, count_hits):
            shown = set(map(read_id, first.hits))
            below = [hit for deeper in others for hit in deeper.hits if read_id(hit) not in shown]
            yield Hits([*first.hits, *below][:depth], first.took, first.total)

    def _expanded(self, query: Query, marks: Sequence[Mark]) -> Expanded:
        if self.feedback is None:
            return Expanded(self.requests.render_one(query))
        return self._stages(self.feedback).expand(query, marks)

    def _stages(self, feedback: Feedback) -> Stages:
        """Term vectors are kept as long as a snapshot, and otherwise read afresh."""
        cache = self.snapshot.shared("term vectors", VectorCache) if self.snapshot else VectorCache()
        return Stages(self.name, feedback, self.catalogue, self.requests, cache)

    def _replies(
        self,
        queries: Iterable[Query],
        requests: Iterable[Json],
        depth: int,
        fetch: Callable[[Json], Json],
        hit_type: type[Any],
        count_hits: bool,
    ) -> Iterator[list[SearchReply[Any]]]:
        first, requests = _peek(requests)
        by_meaning = depth > DEFAULT_SIZE and any(map(self.catalogue.matches_by_meaning, first))
        plans = (
            plan(request, depth, fetch(request), count_hits=count_hits, by_meaning=by_meaning)
            for request in requests
        )
        to_send, to_read = tee(zip(queries, plans, strict=True))
        searches = (
            Search(body, self.requests.routing(query))
            for query, planned in to_send
            for body in planned.bodies
        )
        replies = search_all(self.target, searches, hit_type)
        for query, planned in to_read:
            if planned.note:
                self._note(planned.note)
            yield [unwrap(next(replies), self._subject(query)) for _ in planned.bodies]

    def _subject(self, query: Query) -> str:
        named = "" if query.id == query.text else f"{query.id} "
        return (
            f"{self.name}: the search of {self.target.index!r} failed for query {named}{query.text[:100]!r}"
        )

    def _note(self, text: str, level: int = logging.INFO) -> None:
        if text not in self._notes:
            self._notes.add(text)
            log.log(level, "%s: %s", self.name, text)


def _peek(requests: Iterable[Json]) -> tuple[list[Json], Iterator[Json]]:
    """The first request, if there is one, and all of them."""
    remaining = iter(requests)
    first = list(islice(remaining, 1))
    return first, chain(first, remaining)


def _ranking(
    replies: list[SearchReply[Any]], read_ids: Callable[[list[Any]], list[str]], depth: int
) -> Ranking:
    """The first page, then what a deeper search adds to it."""
    doc_ids = read_ids(replies[0].hits)
    for deeper in replies[1:]:
        shown = set(doc_ids)
        doc_ids += [doc_id for doc_id in read_ids(deeper.hits) if doc_id not in shown]
    return Ranking(doc_ids[:depth], replies[0].took, replies[0].total)
