"""The order that a request gives to chosen documents, however far down its ranking they are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from sidecar.cluster.catalogue import MOST_HITS, Catalogue
from sidecar.cluster.request.bodies import DROPPED
from sidecar.cluster.request.clauses import in_groups
from sidecar.cluster.search import Hit, Search, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.model import Json

# With one of these, the ranking ends at a window, or a filter on the results would change it.
WINDOWED = re.compile(rb'"(?:retriever|rank|knn|hybrid|neural|semantic|search_pipeline|ext|search_after)":')


class Among(NamedTuple):
    """A request, and the documents to rank with it."""

    request: Json
    routing: str | None
    doc_ids: Sequence[str]


def can_rank_among(request: Json) -> bool:
    return not (WINDOWED.search(msgspec.json.encode(request)) or int(request.get("from", 0)))


def rank_among(catalogue: Catalogue, asked: Sequence[Among]) -> list[list[str]]:
    """For each request, those of its documents that it finds, in its order before any rescoring."""
    ids = catalogue.ids
    found = _search(catalogue, [(among, ids.filter(among.doc_ids)) for among in asked])
    # Under `collapse`, a document is shown only if it leads its group, which the others in it decide.
    collapsed = [at for at, among in enumerate(asked) if "collapse" in among.request and found[at]]
    groups = [(asked[at], _same_groups(asked[at].request, found[at])) for at in collapsed]
    for at, leaders in zip(collapsed, _search(catalogue, groups), strict=True):
        found[at] = leaders
    rankings = []
    for among, hits in zip(asked, found, strict=True):
        wanted = set(among.doc_ids)
        rankings.append([doc_id for doc_id in map(ids.read, hits) if doc_id in wanted])
    return rankings


def _search(catalogue: Catalogue, filtered: Sequence[tuple[Among, Json]]) -> list[list[Hit]]:
    fetch = catalogue.ids.fetch()
    searches = (Search(_narrowed(among, only) | fetch, among.routing) for among, only in filtered)
    subject = f"ranking the judged documents of {catalogue.target.index!r}"
    return [unwrap(reply, subject).hits for reply in search_all(catalogue.target, searches, Hit)]


def _narrowed(among: Among, only: Json) -> Json:
    """A `post_filter` leaves every score as it is."""
    body = {key: value for key, value in among.request.items() if key not in DROPPED and key != "rescore"}
    filters = [only, body["post_filter"]] if "post_filter" in body else [only]
    if "collapse" in body:
        body["collapse"] = {"field": body["collapse"]["field"]}
    size = min(2 * len(among.doc_ids), MOST_HITS)  # an id may be in two indices of an alias
    return body | {"post_filter": {"bool": {"filter": filters}}, "size": size, "track_total_hits": False}


def _same_groups(request: Json, hits: Sequence[Hit]) -> Json:
    field = request["collapse"]["field"]
    return in_groups(field, [next(iter(hit.fields.get(field, ())), None) for hit in hits])
