"""Runs and judgments in, one score a query and a metric out."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.escaped_ids import with_judged_ids
from sidecar.evaluation.metrics.conventions import Conventions
from sidecar.evaluation.metrics.formulas import lack_a_threshold
from sidecar.evaluation.metrics.graded import Graded, Grader
from sidecar.evaluation.metrics.metric import LONGEST_CUTOFF, Metric, parse_metric, without_cutoff
from sidecar.evaluation.statistics.intervals import Estimate, estimate
from sidecar.evaluation.validation import reworded, validate_judgments, validate_run, without
from sidecar.model import TOP, Floats, Integers, Judgments, Query, Run
from sidecar.wording import some

DEFAULT_CONVENTIONS = Conventions()


@dataclass(frozen=True)
class Scores:
    """One system's scores. `per_query` has `query_id` and a column a metric.

    `depth` is what a metric without a cutoff saw, or else the run's. `missing` are the judged queries that
    the run lacks, which score 0; `unjudged` are its queries without a judgment, which are left out.
    """

    run: Run
    per_query: pl.DataFrame
    depth: int
    missing: pl.Series
    unjudged: pl.Series
    hits: Graded
    repeats: int

    def values(self, metric: str) -> Floats:
        return self.per_query[metric].to_numpy()

    def hit_counts(self, metric: str) -> Integers | None:
        """For a metric that is a share of hits, how many hits each query's value stands for."""
        parsed = parse_metric(metric)
        return np.minimum(self.hits.length, parsed.reach(self.depth)) if parsed.name == "Judged" else None

    def estimate(
        self, rows: Integers | slice = slice(None), weights: Floats | None = None
    ) -> dict[str, Estimate]:
        """Each metric's mean over some rows. `weights` has one weight for each of those rows."""
        found = {}
        for metric in self.per_query.columns[1:]:
            counts, own = self.hit_counts(metric), weights
            if counts is not None:
                own = counts[rows] * (np.float64(1) if weights is None else weights)
            found[metric] = estimate(self.values(metric)[rows], own)
        return found

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return self.estimate()

    @property
    def mean(self) -> dict[str, float]:
        return {metric: score.mean for metric, score in self.estimates.items()}

    def judged_share(self, top: int = TOP) -> float:
        """The share of the hits on the first pages that have a judgment."""
        first_pages = self.hits.cut(top)
        return len(first_pages.rank) / max(int(first_pages.length.sum()), 1)

    @cached_property
    def ran(self) -> Integers:
        """The rows for which the run has a ranking."""
        return np.flatnonzero(~self.per_query["query_id"].is_in(self.missing.implode()).to_numpy())


@dataclass(frozen=True)
class Evaluation:
    """The scores of several systems on the same queries, in the same order, under canonical metric names."""

    metrics: tuple[str, ...]
    query_ids: pl.Series
    judgments: Judgments
    queries: tuple[Query, ...]
    conventions: Conventions
    systems: dict[str, Scores]
    ideal: Graded
    warnings: tuple[str, ...]

    @property
    def depth(self) -> int:
        return max(scores.depth for scores in self.systems.values())

    @cached_property
    def nothing_relevant(self) -> pl.Series:
        """The queries whose judgments have nothing relevant."""
        grades, threshold = self.ideal.grade, self.conventions.relevant_from
        if threshold is None:
            relevant = grades > 0 if lack_a_threshold(grades) else grades >= 1
        else:
            relevant = grades >= threshold
        return self.query_ids.filter(self.ideal.total(relevant) == 0)

    @cached_property
    def left_out(self) -> pl.Series:
        """The queries that were listed or run but have no judgment."""
        listed = _ids_of((*self.queries, *self.judgments.queries))
        run = [scores.unjudged for scores in self.systems.values()]
        return without(pl.concat([listed, *run]).unique(maintain_order=True), self.query_ids)

    @cached_property
    def queries_by_id(self) -> dict[str, Query]:
        return {query.id: query for query in self.queries}

    def text(self, query_id: str) -> str:
        return self.queries_by_id[query_id].text if query_id in self.queries_by_id else query_id

    @cached_property
    def weights(self) -> Floats | None:
        """The weight of each row of the scores, or None if all are equal."""
        given = self.queries_by_id
        if not given:
            return None
        weights = np.array([given[key].weight if key in given else 1.0 for key in self.query_ids.to_list()])
        return weights if np.ptp(weights) else None

    @cached_property
    def tags(self) -> dict[str, Integers]:
        """The rows of the scores that have each tag."""
        tags = {query.id: set(query.tags) for query in self.queries_by_id.values() if query.tags}
        rows = defaultdict(list)
        for row, query_id in enumerate(self.query_ids.to_list()):
            for tag in tags.get(query_id, ()):
                rows[tag].append(row)
        return {tag: np.array(rows[tag]) for tag in sorted(rows)}

    def measure(self, metric: Metric, hits: Graded, depth: int) -> Floats:
        """A further metric for each query, under the same judgments and conventions."""
        return metric.measure(hits, self.ideal, self.conventions, depth)

    def log_warnings(self) -> None:
        for warning in self.warnings:
            logging.getLogger(__name__).warning(warning)


def score_runs(
    runs: Iterable[Run],
    judgments: Judgments,
    metrics: Sequence[str],
    queries: Sequence[Query] = (),
    conventions: Conventions = DEFAULT_CONVENTIONS,
    depth: int | None = None,
) -> Evaluation:
    """Score every judged query. A metric without a cutoff sees `depth` hits, or all that a run has."""
    chosen = list(dict.fromkeys(map(parse_metric, metrics)))
    if not chosen:
        raise SettingsError("there is no metric to score: name one, such as nDCG@10")
    queries = tuple(queries or judgments.queries)
    validate_judgments(judgments, queries)
    query_ids = judgments.query_ids
    if conventions.like_rank_eval:
        query_ids = pl.concat([query_ids, _ids_of(judgments.queries)]).unique(maintain_order=True)

    grader = Grader(judgments, query_ids)
    runs = (with_judged_ids(run, query_ids) for run in runs)
    scored = [_score(run, grader, query_ids, chosen, conventions, depth) for run in runs]
    skipping = [metric for metric in chosen if metric.skips_unjudged]
    if skipping and all(scores.run.ranks_all_judged for scores in scored):
        scored = [_without_depth(scores, grader, skipping, conventions) for scores in scored]
    if not scored:
        raise SettingsError("there is no run to score: name a system or a run file")
    name, count = Counter(scores.run.name for scores in scored).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} runs are named {name!r}: give each a name of its own")
    return Evaluation(
        metrics=tuple(map(str, chosen)),
        query_ids=query_ids,
        judgments=judgments,
        queries=queries,
        conventions=conventions,
        systems={scores.run.name: scores for scores in scored},
        ideal=grader.ideal,
        warnings=tuple(_warnings(scored, judgments, chosen, depth, queries)),
    )


def _score(
    run: Run,
    grader: Grader,
    query_ids: pl.Series,
    metrics: Sequence[Metric],
    conventions: Conventions,
    depth: int | None,
) -> Scores:
    validate_run(run, query_ids, metrics)
    hits, repeats = grader.grade(run)
    recorded = run.depth or int(hits.length.max())
    columns = {
        str(metric): metric.measure(hits, grader.ideal, conventions, depth or recorded) for metric in metrics
    }
    limited = any(metric.cutoff is None for metric in metrics)
    return Scores(
        run=run,
        per_query=pl.DataFrame({"query_id": query_ids, **columns}),
        depth=min(depth or recorded, recorded) if limited else recorded,
        missing=without(query_ids, run.rankings["query_id"]),
        unjudged=without(run.rankings["query_id"], query_ids),
        hits=hits,
        repeats=repeats,
    )


def _without_depth(
    scores: Scores, grader: Grader, metrics: Sequence[Metric], conventions: Conventions
) -> Scores:
    """The scores with these metrics, which skip unjudged results, measured on all the judged ones."""
    hits, _ = grader.grade(scores.run.with_judged_below())
    columns = {
        str(metric): metric.measure(hits, grader.ideal, conventions, LONGEST_CUTOFF) for metric in metrics
    }
    return replace(scores, per_query=scores.per_query.with_columns(**columns))


def _warnings(
    scored: Sequence[Scores],
    judgments: Judgments,
    metrics: Sequence[Metric],
    depth: int | None,
    queries: Sequence[Query],
) -> Iterator[str]:
    for scores in scored:
        if changed := reworded(scores.run.queries, queries):
            yield f"{scores.run.name} is older than the wording of {some(changed)}: run it again"
        yield from (f"{scores.run.name}: {doubt}" for doubt in _doubts(scores, judgments))
    depths = {scores.run.name: scores.depth for scores in scored if scores.run.depth}
    uncut = without_cutoff(map(str, metrics))
    if uncut and len({*depths.values(), depth} - {None}) > 1:
        shallowest = min(depths, key=depths.__getitem__)
        yield (
            f"{shallowest} was recorded only to depth {depths[shallowest]}, which lowers {uncut}: "
            f"set `depth` to {depths[shallowest]} to compare like with like"
        )


def _doubts(scores: Scores, judgments: Judgments) -> Iterator[str]:
    if len(scores.missing):
        yield f"judged queries that are missing from the run score 0: {some(scores.missing)}"
    if scores.repeats:
        yield f"a document that is repeated in a ranking counts only once (repeats: {scores.repeats:,})"
    if not scores.hits.length.any():
        yield "no judged query has a hit: check the request and the index"
    elif not len(scores.hits.query):
        returned = scores.run.rankings["doc_ids"].list.first().drop_nulls()
        yield (
            "none of the hits is judged, so the id field is probably wrong (check id_field): "
            f"hits have ids like {returned[0]!r} and judgments like {judgments.grades['doc_id'][0]!r}"
        )


def _ids_of(queries: Iterable[Query]) -> pl.Series:
    return pl.Series("query_id", [query.id for query in queries], pl.String)
