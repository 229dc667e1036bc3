"""Tuning boosts without the cluster: each field's score is fetched once, and any boosts rank those again.

This only guides the search. Every figure that `tune` reports is measured on the live index.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from sidecar.cluster.catalogue import Catalogue
from sidecar.cluster.named_scores import search_named
from sidecar.cluster.request.bodies import plan
from sidecar.cluster.request.clauses import objects_in
from sidecar.errors import ClusterError
from sidecar.model import Flags, Floats, Json

SUMMED = {"best_fields": 0.0, "most_fields": 1.0}
"""The types of `multi_match` that score each field alone, with their default tie breakers."""
TOLERANCE = 1e-3
LEAST_AGREEMENT = 0.95


@dataclass(frozen=True)
class Boosts:
    """How a `multi_match` makes one score of its fields' scores."""

    by_field: dict[str, float]
    tie_breaker: float

    @classmethod
    def of(cls, request: Json) -> Self | None:
        """None unless the request has one `multi_match`, on plainly named fields."""
        clauses = _multi_matches(request)
        if len(clauses) != 1:
            return None
        clause = clauses[0]["multi_match"]
        fields, kind = clause.get("fields"), clause.get("type", "best_fields")
        if kind not in SUMMED or not isinstance(fields, list) or "*" in "".join(fields):
            return None
        named = (field.partition("^") for field in fields)
        boosts = {name: float(boost or 1) for name, _, boost in named}
        return cls(boosts, float(clause.get("tie_breaker", SUMMED[kind])))

    def combine(self, parts: Floats) -> Floats:
        """The last axis of `parts` has a score for each field."""
        boosted = parts * np.array(list(self.by_field.values()))
        best = boosted.max(axis=-1)
        return np.asarray(best + self.tie_breaker * (boosted.sum(axis=-1) - best))

    def apply(self, request: Json) -> Json:
        """The request with these boosts, and with a named clause for each field."""
        request = msgspec.json.decode(msgspec.json.encode(request), type=Json)
        [holder] = _multi_matches(request)
        options = holder.pop("multi_match")
        shared = {key: value for key, value in options.items() if key not in ("boost", "tie_breaker")}
        clauses = [
            {"bool": {"must": {"multi_match": shared | {"fields": [field], "_name": field}}, "boost": boost}}
            for field, boost in self.by_field.items()
        ]
        holder["dis_max"] = {
            "queries": clauses,
            "tie_breaker": self.tie_breaker,
            "boost": options.get("boost", 1),
        }
        return request

    def spread(self) -> list["Boosts"]:
        """These boosts and two that are far from them, so that their results cover those of most others."""
        inverse = {field: 1 / (boost or 1) for field, boost in self.by_field.items()}
        return [self, Boosts(dict.fromkeys(self.by_field, 1.0), 1), Boosts(inverse, 0.1)]


@dataclass(frozen=True)
class Pool:
    """For each query, the documents that may reach its top, with `parts[query, document, field]`.

    A document's whole score is its text score times `factor`, plus `bonus`: the request's other signals.
    """

    doc_ids: list[list[str]]
    parts: Floats
    factor: Floats
    bonus: Floats
    is_filled: Flags

    def scores(self, boosts: Boosts) -> Floats:
        return np.where(self.is_filled, boosts.combine(self.parts) * self.factor + self.bonus, -np.inf)


def fetch_pool(
    catalogue: Catalogue, requests: Sequence[Json], boosts: Boosts, size: int, advance: Callable[[int], None]
) -> Pool | None:
    """None where the engine gives no scores of named queries, or the other signals are too tangled."""
    fields, fetch = list(boosts.by_field), catalogue.ids.fetch()
    found: list[dict[str, tuple[list[float], float, float]]] = [{} for _ in requests]
    checks: list[tuple[float, float, float, float]] = []
    for weighing in boosts.spread():
        bodies = (plan(weighing.apply(request), size, fetch).bodies[-1] for request in requests)
        for known, reply in zip(found, search_named(catalogue.target, bodies), strict=True):
            if isinstance(reply, ClusterError):
                return None
            hits = reply.hits
            parts = [[hit.matched_queries.get(field, 0) for field in fields] for hit in hits]
            texts = weighing.combine(np.array(parts).reshape(-1, len(fields))).tolist()
            for hit, own, text in zip(hits, parts, texts, strict=True):
                entry = (own, text, hit.score or np.nan)
                first = known.setdefault(catalogue.ids.read(hit), entry)
                if first is not entry:
                    checks.append((*first[1:], *entry[1:]))
            advance(1)
    return _assemble(found, len(fields), np.array(checks).reshape(-1, 4))


def _assemble(
    found: list[dict[str, tuple[list[float], float, float]]], fields: int, checks: Floats
) -> Pool | None:
    """A document found twice shows whether the other signals multiply its text score or add to it."""
    text_then, score_then, text_now, score_now = checks.T
    multiplies = _agree(score_then * text_now, score_now * text_then)
    if not (multiplies or _agree(score_then - text_then + text_now, score_now)):
        return None
    shape = (len(found), max(map(len, found)))
    parts, text, score = np.zeros((*shape, fields)), np.zeros(shape), np.full(shape, np.nan)
    for row, known in enumerate(found):
        for column, entry in enumerate(known.values()):
            parts[row, column], text[row, column], score[row, column] = entry
    is_filled = ~np.isnan(score)
    factor = np.divide(score, text, out=np.zeros(shape), where=text > 0) if multiplies else np.ones(shape)
    return Pool([list(known) for known in found], parts, factor, score - factor * text, is_filled)


def _agree(predicted: Floats, seen: Floats) -> bool:
    return len(seen) > 0 and bool(np.isclose(predicted, seen, rtol=TOLERANCE).mean() >= LEAST_AGREEMENT)


def _multi_matches(request: Json) -> list[Json]:
    return [holder for _, holder in objects_in(request.get("query")) if "multi_match" in holder]
