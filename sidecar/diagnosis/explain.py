"""The engine's account of a document's score, condensed to a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from itertools import islice

from msgspec import field

from sidecar.cluster.catalogue import IDS_PER_SEARCH, MOST_HITS, Catalogue
from sidecar.cluster.request.bodies import plan
from sidecar.cluster.search import Hit, search_all
from sidecar.cluster.transport.batches import unwrap
from sidecar.diagnosis.evidence.clauses import shorten_clause
from sidecar.diagnosis.evidence.probes import Sent
from sidecar.errors import ClusterError
from sidecar.model import Json
from sidecar.wording import shorten

MOST_PARTS = 6
TERM = re.compile(r"weight\((.*) in \d+\)", re.DOTALL)
COMBINATION = re.compile(r"^function score|^Score based on|\bof:?$")
TAKES_ONE = re.compile(r"^(?:max|min) of|score mode \[(?:first|max|min)\]$")
TIE_BREAKER = re.compile(r"max plus (\S+) times others of")
RANGE_WRAPPER = re.compile(r"IndexOrDocValuesQuery\(indexQuery=(.*?), dvQuery=.*?\)")
LIMITS = re.compile(r"-9223372036854775808|9223372036854775807|-?Infinity|-2147483648|2147483647")
CONSTANT_WRAPPER = re.compile(r"^ConstantScore\((.*)\)$")
FUNCTION_FILTER = "match filter: "
NO_FUNCTION = "No function matched"
RESCORE_WEIGHTS = ("primaryWeight", "secondaryWeight")


@dataclass(frozen=True)
class Score:
    """A document's score, which is None under a sort by fields, and what it is made of."""

    value: float | None
    account: str


class _ExplainedHit(Hit):
    explanation: Json | None = field(name="_explanation", default=None)


def explain_results(catalogue: Catalogue, sent: Sent, size: int) -> dict[str, Score]:
    """The scores of the request's own first results, in its order."""
    body = plan(sent.request, size, catalogue.ids.fetch(addressed=True)).bodies[0]
    scores = _explained(catalogue, sent, body, " (before sort)" if sent.sort else "")
    # A request whose order depends on its size is sent with that size, which may be larger.
    return dict(islice(scores.items(), size))


def is_in_order(page: Sequence[str], scores: Mapping[str, Score]) -> bool:
    """Whether a page has the order of `explain_results`. After a reranker, it need not."""
    return list(scores) == list(page[: len(scores)])


def explain_documents(catalogue: Catalogue, sent: Sent, doc_ids: Sequence[str]) -> dict[str, Score]:
    """The scores that the request's text query gives to those of the documents that match it."""
    steps = {
        "knn": sent.matching.has_vectors,
        "rescore": "rescore" in sent.request,
        "retriever": "retriever" in sent.request,
        "sort": sent.sort,
    }
    later = [name for name, is_there in steps.items() if is_there]
    note = f" (before {', '.join(later)})" if later else ""
    scores: dict[str, Score] = {}
    for start in range(0, len(doc_ids), IDS_PER_SEARCH):
        ids = catalogue.ids.filter(doc_ids[start : start + IDS_PER_SEARCH])
        body = {"query": {"bool": {"must": sent.matching.whole, "filter": ids}}, "size": MOST_HITS}
        scores |= _explained(catalogue, sent, body | catalogue.ids.fetch(addressed=True), note)
    return scores


def _explained(catalogue: Catalogue, sent: Sent, body: Json, note: str) -> dict[str, Score]:
    """A search explains its hits through an alias and across clusters, where `_explain` cannot go."""
    [reply] = search_all(catalogue.target, [sent.search(body | {"explain": True})], _ExplainedHit)
    if isinstance(reply, ClusterError) and reply.status == HTTPStatus.BAD_REQUEST:
        # Some retrievers and pipelines refuse to explain.
        [reply] = search_all(catalogue.target, [sent.search(body)], _ExplainedHit)
    scores: dict[str, Score] = {}
    for hit in unwrap(reply, f"explaining query {shorten(sent.query.text)!r}").hits:
        account = condense(hit.explanation) + note if hit.explanation else "has a score that is not explained"
        scores.setdefault(catalogue.ids.read(hit), Score(hit.score, account))
    return scores


def condense(explanation: Json) -> str:
    """The score and its largest parts, in one line."""
    parts = sorted((part for part in _parts(explanation) if part[0]), key=lambda part: -part[0])
    listed = [f"{_readable(name)} {value:.3g}" for value, name in parts[:MOST_PARTS]]
    if len(parts) > MOST_PARTS:
        listed.append(f"{len(parts) - MOST_PARTS} more")
    score = f"scores {float(explanation['value']):.4g}"
    return f"{score} from {', '.join(listed)}" if listed else score


def _parts(node: Json, weight: float = 1) -> Iterator[tuple[float, str]]:
    """The terms and functions that a score is made of, each as much as it counts."""
    description, details, value = node["description"], node.get("details", []), float(node["value"])
    if not value or description == NO_FUNCTION:
        return
    if term := TERM.match(description):
        yield weight * value, term[1]
    elif details and details[0]["description"].startswith(FUNCTION_FILTER):
        yield weight * value, _function(details)
    elif details and details[-1]["description"] == "weight":
        yield weight * value, _function(details[:-1])
    elif details and COMBINATION.search(description):
        for detail, its_weight in _branches(node, weight):
            yield from _parts(detail, its_weight)
    else:
        yield weight * value, description.rstrip(":")


def _branches(node: Json, weight: float) -> list[tuple[Json, float]]:
    """Those details of a combination that count, and the weight of each."""
    description, details, value = node["description"], node["details"], float(node["value"])
    if TAKES_ONE.search(description):
        return [(min(details, key=lambda detail: abs(float(detail["value"]) - value)), weight)]
    if tie_breaker := TIE_BREAKER.match(description):
        best, *others = sorted(details, key=lambda detail: -float(detail["value"]))
        return [(best, weight), *((other, weight * float(tie_breaker[1])) for other in others)]
    if details[-1]["description"] in RESCORE_WEIGHTS:
        return [(details[0], weight * float(details[-1]["value"]))]
    if "product of" in description:
        # A product is weighted once, and not in each factor.
        return [(details[0], weight), *((factor, 1) for factor in details[1:])]
    return [(detail, weight) for detail in details]


def _function(details: list[Json]) -> str:
    """One function of a `function_score` as one part, with its weight and its filter."""
    names = [name for detail in details for _, name in _parts(detail) if "no function provided" not in name]
    filters = [name.removeprefix(FUNCTION_FILTER) for name in names if name.startswith(FUNCTION_FILTER)]
    function = " and ".join(name for name in names if not name.startswith(FUNCTION_FILTER)) or "weight"
    return " for ".join([function, *(CONSTANT_WRAPPER.sub(r"\1", one) for one in filters if one != "*:*")])


def _readable(name: str) -> str:
    return shorten_clause(LIMITS.sub("*", RANGE_WRAPPER.sub(r"\1", name)))
