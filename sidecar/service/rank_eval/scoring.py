"""`_rank_eval`, computed here: the engine only searches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import polars as pl
from msgspec import field

from sidecar.cluster.indices import describe
from sidecar.cluster.request.bodies import DROPPED
from sidecar.cluster.scripts import render_stored
from sidecar.cluster.search import BareHit, Search, Target, search_all
from sidecar.errors import ClusterError, InputError, SettingsError
from sidecar.evaluation.metrics.conventions import Conventions, Preset
from sidecar.evaluation.metrics.graded import Grader
from sidecar.evaluation.metrics.metric import Metric
from sidecar.model import Json, Judgments, Run
from sidecar.service.rank_eval.details import details
from sidecar.service.rank_eval.request import RankEval, RatedRequest, Script, metrics_of
from sidecar.systems.templates import mustache
from sidecar.systems.templates.template import parse_body

MOST_HITS = 500_000
MOST_LOOKUPS = 50


class _ReplyHit(BareHit, omit_defaults=True):
    id: str = field(name="_id")
    score: float | msgspec.UnsetType | None = field(name="_score", default=msgspec.UNSET)
    source: Json | None = field(name="_source", default=None)


class _RatedHits(NamedTuple):
    """A request's hits, with the position of the rating that each has."""

    request: RatedRequest
    hits: list[_ReplyHit]
    matches: list[int | None]


def score_requests(target: Target, request: RankEval, preset: Preset, depth: int) -> Json:
    """The reply. Where a search fails there is no mean, except under the engine's own conventions.

    `depth` is how far down a `judged_only` metric looks for judged hits.
    """
    conventions = Conventions(relevant_from=1, preset=request.preset or preset)
    metrics = metrics_of(request)
    depths = _depths(metrics, conventions, depth)
    outcomes = dict(_search(target, request, max(depths.values())))
    failures = {id: _failure(error) for id, error in outcomes.items() if isinstance(error, ClusterError)}
    pairs = ((each, outcomes[str(each.id)]) for each in request.requests)
    answered = [(each, hits) for each, hits in pairs if isinstance(hits, list)]
    indices = _indices(target, answered, resolve=not conventions.like_rank_eval)
    rated = [_match(each, hits, indices) for each, hits in answered]
    means, per_query = _score(rated, metrics, depths, conventions) if rated else ({}, {})
    if failures and not conventions.like_rank_eval:
        means = {}
    reply = _scores({metric: means.get(metric) for metric in metrics})
    reply |= {"details": per_query, "failures": failures}
    if warning := _wrong_index_warning(rated):
        reply["warnings"] = [warning]
    return reply


def _depths(metrics: Mapping[Metric, str | None], conventions: Conventions, depth: int) -> dict[Metric, int]:
    """How many hits each metric reads. The engine's own metrics never look below their cutoff."""
    depths = {}
    for metric, engine_name in metrics.items():
        if metric.cutoff is None:
            raise InputError(f"{metric} has no cutoff: give each metric one, as in AP@100")
        stops_at_cutoff = engine_name or conventions.like_rank_eval
        depths[metric] = metric.cutoff if stops_at_cutoff else metric.reach(depth)
    return depths


def _search(
    target: Target, request: RankEval, depth: int
) -> Iterator[tuple[str, list[_ReplyHit] | ClusterError]]:
    if depth * len(request.requests) > MOST_HITS:
        raise InputError(f"the reply could have over {MOST_HITS:,} hits: lower k, or send fewer requests")
    templates = {named.id: named.template for named in request.templates}
    searches: dict[str, Search] = {}
    budget = mustache.Budget(len(request.requests))
    for each in request.requests:
        body = each.request if each.request is not None else _render(target, templates, each, budget)
        if isinstance(body, ClusterError):
            yield str(each.id), body
        else:
            ranking = {key: value for key, value in body.items() if key not in DROPPED}
            fetch = {"size": depth, "_source": each.summary_fields or False, "track_total_hits": False}
            searches[str(each.id)] = Search(ranking | fetch)
    for id, page in zip(searches, search_all(target, searches.values(), _ReplyHit), strict=True):
        yield id, page if isinstance(page, ClusterError) else page.hits


def _render(
    target: Target, templates: Mapping[str, Script], each: RatedRequest, budget: mustache.Budget
) -> Json | ClusterError:
    script = templates[each.template_id or ""]
    if script.id:
        [body] = render_stored(target.cluster, script.id, [each.params])
        return body
    try:
        return parse_body(mustache.render(script.text, each.params, budget=budget))
    except (SettingsError, ValueError, RecursionError) as error:
        return ClusterError(f"template {each.template_id!r} gives no JSON object: {error}")


def _failure(error: ClusterError) -> Json:
    if isinstance(error.reply, dict) and "error" in error.reply:
        return {"error": error.reply["error"]}
    cause = {"type": "search_exception", "reason": str(error)}
    return {"error": {"root_cause": [cause], **cause}}


def _indices(
    target: Target, answered: Sequence[tuple[RatedRequest, list[_ReplyHit]]], *, resolve: bool
) -> dict[str, set[str]]:
    """The concrete indices behind each name that a rating uses."""
    names = {rating.index for each, _ in answered for rating in each.ratings if rating.index}
    indices = {name: {name} for name in names}
    unknown = names - {hit.index for _, hits in answered for hit in hits} if resolve else set()
    if len(unknown) > MOST_LOOKUPS:
        raise InputError(
            f"the ratings name over {MOST_LOOKUPS} indices that gave no hit: name an alias instead"
        )
    for name in unknown:
        try:
            indices[name] |= set(describe(replace(target, index=name), ["_id"]).indices)
        except ClusterError as error:
            if error.status not in (400, 403, 404):
                raise
    return indices


def _match(request: RatedRequest, hits: list[_ReplyHit], indices: Mapping[str, set[str]]) -> _RatedHits:
    """The hits with their ratings. A rating without an index matches in any."""
    positions: dict[str, dict[str | None, int]] = {}
    for at, rating in enumerate(request.ratings):
        taken = positions.setdefault(str(rating.id), {})
        new: dict[str | None, int] = dict.fromkeys(indices[rating.index] if rating.index else [None], at)
        if taken and (new.keys() & taken.keys() or None in new or None in taken):
            raise InputError(f"request {request.id!r} rates document {rating.id!r} twice: keep one rating")
        taken |= new
    choices = (positions.get(hit.id, {}) for hit in hits)
    matches = [
        by_index.get(hit.index, by_index.get(None)) for hit, by_index in zip(hits, choices, strict=True)
    ]
    return _RatedHits(request, hits, matches)


def _score(
    rated: Sequence[_RatedHits],
    metrics: Mapping[Metric, str | None],
    depths: Mapping[Metric, int],
    conventions: Conventions,
) -> tuple[dict[Metric, float], Json]:
    """The means and the details. A document's id is its rating's position, since indices may share ids."""
    grades = {
        str(each.request.id): {str(at): rating.rating for at, rating in enumerate(each.request.ratings)}
        # The formulas need one grade somewhere, and a 0 that no hit has changes no score.
        or {"absent": 0}
        for each in rated
    }
    run = Run.from_dict("", {str(each.request.id): map(str, each.matches) for each in rated})
    grader = Grader(Judgments.from_dict(grades), pl.Series(list(grades), dtype=pl.String))
    hits, _ = grader.grade(run)
    values = {metric: metric.measure(hits, grader.ideal, conventions, depths[metric]) for metric in metrics}
    explained = {
        name: details(metric, hits, grader.ideal, conventions)
        for metric, name in reversed(list(metrics.items()))
        if name
    }
    per_query = {
        str(each.request.id): {
            **_scores({metric: float(scores[row]) for metric, scores in values.items()}),
            **_hits(each),
            "metric_details": {name: rows[row] for name, rows in explained.items()},
        }
        for row, each in enumerate(rated)
    }
    return {metric: float(scores.mean()) for metric, scores in values.items()}, per_query


def _scores(scores: Mapping[Metric, float | None]) -> Json:
    named = {str(metric): score for metric, score in scores.items()}
    return {"metric_score": next(iter(named.values()))} | ({"metric_scores": named} if len(named) > 1 else {})


def _hits(rated: _RatedHits) -> Json:
    ratings = [None if at is None else rated.request.ratings[at].rating for at in rated.matches]
    pairs = list(zip(rated.hits, ratings, strict=True))
    return {
        "unrated_docs": [{"_index": hit.index, "_id": hit.id} for hit, rating in pairs if rating is None],
        "hits": [{"hit": hit, "rating": rating} for hit, rating in pairs],
    }


def _wrong_index_warning(rated: Sequence[_RatedHits]) -> str | None:
    """A warning about ratings made on an earlier copy of an index, since they match nothing."""
    for each in rated:
        named = {str(rating.id): rating.index for rating in each.request.ratings}
        indices = set(named.values())
        for hit, match in zip(each.hits, each.matches, strict=True):
            if match is None and hit.id in named and hit.index not in indices:
                return (
                    f"document {hit.id!r} is rated in {named[hit.id]!r} but was found in {hit.index!r}, so "
                    "it counts as unrated; if they are one document, leave _index out of the ratings"
                )
    return None
