"""The searches that ask the engine about given documents: one for each query, with named clauses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from sidecar.cluster.catalogue import IDS_PER_SEARCH, MOST_HITS, Catalogue
from sidecar.cluster.request.clauses import as_list, in_groups, sort_keys
from sidecar.cluster.search import ANY_HIT, BareHit, Hit, Search, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.diagnosis.evidence.clauses import Filter, Lookup, Matching
from sidecar.errors import ClusterError
from sidecar.model import Json, Query
from sidecar.systems.base import System
from sidecar.systems.index import IndexSystem
from sidecar.wording import shorten

MOST_WORDS = 40
PREFIX = "sidecar:"
ORDERING = ("indices_boost", "knn", "min_score", "query", "retriever", "runtime_mappings", "sort")


@dataclass(frozen=True)
class Sent:
    """A query's request as its system sends it."""

    query: Query
    request: Json
    routing: str | None
    matching: Matching

    @property
    def words(self) -> list[str]:
        return self.query.text.split()[:MOST_WORDS]

    @property
    def collapse_field(self) -> str | None:
        field: str | None = self.request.get("collapse", {}).get("field")
        return field

    @property
    def sort(self) -> str | None:
        """The first key of the sort, unless that is the score."""
        key = sort_keys(self.request)[0]
        return None if key == "_score" else key

    def search(self, body: Json) -> Search:
        """Another search of the same shards, which knows the same runtime fields."""
        runtime = self.request.get("runtime_mappings")
        return Search(body | {"runtime_mappings": runtime} if runtime else body, self.routing)


def request_of(system: System, query: Query) -> Sent | None:
    request = system.request(query)
    if request is None or system.catalogue is None:
        return None
    routing = system.requests.routing(query) if isinstance(system, IndexSystem) else None
    return Sent(query, request, routing, Matching(request, query.text))


@dataclass(frozen=True)
class Probe:
    """How one document fares with one request. `group` is its value in the field that is collapsed on."""

    matches: bool
    excluded_by: tuple[Filter, ...]
    shares_a_word: bool
    lacks: tuple[str, ...]
    group: Any


class _NamedHit(Hit):
    matched_queries: list[str] = []  # noqa: RUF012


def probe(
    catalogue: Catalogue, wanted: Sequence[tuple[Sent, Sequence[str]]]
) -> list[dict[str, Probe] | ClusterError]:
    """For each request, a probe of each of its documents that it can reach, or the engine's refusal."""
    groups = [
        (at, sent, doc_ids[start : start + IDS_PER_SEARCH])
        for at, (sent, doc_ids) in enumerate(wanted)
        for start in range(0, len(doc_ids), IDS_PER_SEARCH)
    ]
    searches = (_probing(catalogue, sent, doc_ids) for _, sent, doc_ids in groups)
    found: list[dict[str, Probe]] = [{} for _ in wanted]
    refusals: dict[int, ClusterError] = {}
    for (at, sent, _), reply in zip(groups, search_all(catalogue.target, searches, _NamedHit), strict=True):
        if isinstance(reply, ClusterError) and reply.status == HTTPStatus.BAD_REQUEST:
            refusals[at] = reply
            continue
        probes = [(catalogue.ids.read(hit), _read(sent, hit)) for hit in unwrap(reply, _subject(sent)).hits]
        # Where several documents have one id, the one that comes nearest to matching stands for it.
        probes.sort(key=lambda pair: (pair[1].matches, not pair[1].excluded_by, -len(pair[1].lacks)))
        found[at].update(probes)
    return [refusals.get(at, probes) for at, probes in enumerate(found)]


def first_of_groups(catalogue: Catalogue, groups: Sequence[tuple[Sent, Any]]) -> Iterator[str | None]:
    """The document that each request shows for a group that it collapses."""
    fetch = catalogue.ids.fetch(addressed=True) | {"size": 1, "track_total_hits": False}

    def search(sent: Sent, value: Any) -> Search:
        group = in_groups(sent.request["collapse"]["field"], [value])
        filters = [group, *as_list(sent.request.get("post_filter"))]
        ordering = {key: sent.request[key] for key in ORDERING if key in sent.request}
        return sent.search(ordering | fetch | {"post_filter": {"bool": {"filter": filters}}})

    replies = search_all(catalogue.target, (search(sent, value) for sent, value in groups), Hit)
    for (sent, _), reply in zip(groups, replies, strict=True):
        hits = unwrap(reply, _subject(sent)).hits
        yield catalogue.ids.read(hits[0]) if hits else None


def count_matches(
    catalogue: Catalogue, words: Iterable[tuple[str, tuple[Lookup, ...]]], up_to: int
) -> dict[tuple[str, tuple[Lookup, ...]], int]:
    """How many documents have each word, without fuzziness. The engine stops counting at `up_to`."""
    distinct = list(dict.fromkeys(words))
    queries = (_any_of([one.exact() for one in lookups], word, operator="and") for word, lookups in distinct)
    searches = (
        Search(ANY_HIT | {"query": {"bool": {"filter": query}}, "track_total_hits": up_to})
        for query in queries
    )
    replies = search_all(catalogue.target, searches, BareHit)
    subject = f"counting words in {catalogue.target.index!r}"
    return {word: unwrap(reply, subject).total or 0 for word, reply in zip(distinct, replies, strict=True)}


def _probing(catalogue: Catalogue, sent: Sent, doc_ids: Sequence[str]) -> Search:
    matching = sent.matching
    named = {"whole": matching.whole}
    if matching.filters:
        named |= {"any words": matching.any_words, "no filters": matching.no_filters}
        named |= {f"filter {at}": one.query for at, one in enumerate(matching.filters)}
    if lookups := matching.lookups:
        named["some word"] = _any_of(lookups, sent.query.text)
        # No document lacks a stop word, since the request does not ask for it.
        every_token = {"operator": "and", "zero_terms_query": "all"}
        named |= {f"word {word}": _any_of(lookups, word, **every_token) for word in sent.words}
    should = [{"bool": {"must": query, "_name": PREFIX + name}} for name, query in named.items()]
    # Without scores, the engine runs the named clauses only on the hits.
    among = {"bool": {"filter": catalogue.ids.filter(doc_ids), "should": should}}
    query = {"constant_score": {"filter": among}}
    body: Json = catalogue.ids.fetch(addressed=True) | {"query": query, "track_total_hits": False}
    body["size"] = MOST_HITS // IDS_PER_SEARCH * len(doc_ids)
    if field := sent.collapse_field:
        body["docvalue_fields"] = list({field, *body.get("docvalue_fields", ())})
    return sent.search(body)


def _read(sent: Sent, hit: _NamedHit) -> Probe:
    names = {name.removeprefix(PREFIX) for name in hit.matched_queries if name.startswith(PREFIX)}
    failed = tuple(one for at, one in enumerate(sent.matching.filters) if f"filter {at}" not in names)
    # A filter on one of several alternatives excludes a document only if no other would have found it.
    is_excluded = "whole" not in names and ("any words" not in names or "no filters" in names)
    words = dict.fromkeys(sent.words if sent.matching.lookups else ())
    return Probe(
        matches="whole" in names,
        excluded_by=failed if is_excluded else (),
        shares_a_word="some word" in names,
        lacks=tuple(word for word in words if f"word {word}" not in names),
        group=next(iter(hit.fields.get(sent.collapse_field or "", ())), None),
    )


def _any_of(lookups: Sequence[Lookup], text: str, **options: str) -> Json:
    queries = [lookup.query(text, **options) for lookup in lookups]
    return queries[0] if len(queries) == 1 else {"bool": {"should": queries}}


def _subject(sent: Sent) -> str:
    return f"diagnosing query {shorten(sent.query.text)!r}"
