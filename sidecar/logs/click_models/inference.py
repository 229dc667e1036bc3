"""Judgments inferred from clicks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sidecar.errors import InputError
from sidecar.logs.click_models.bias import RANKS, Impressions, RankCounts
from sidecar.logs.click_models.models import MODELS, perplexities
from sidecar.logs.sessions.log import Log
from sidecar.model import Flags, Judgments, Query
from sidecar.spelling import normalise_all, normalised
from sidecar.wording import counted

PRIOR = 2.0
MIN_EVIDENCE = 5.0
TOP_GRADE = 3
TOP_OF_SCALE = 0.75
"""The scale of grades ends at the lift that has this share of all clicks below it."""

HOLD_OUT_ONE_IN = 5
ONLY_CLICKS = (
    "the log has clicks but not what was shown, so position bias is not corrected and nothing is graded 0: "
    "log every shown result (in UBI, impressions or query_response_hit_ids)"
)


@dataclass(frozen=True)
class Inference:
    """Judgments, with the model that made them and why it was chosen."""

    judgments: Judgments
    model: str
    reason: str
    unjudged: int
    warnings: tuple[str, ...] = ()
    perplexity: dict[str, float] = field(default_factory=dict)


def infer(
    log: Log, model: str | None = None, prior: float = PRIOR, min_evidence: float = MIN_EVIDENCE
) -> Inference:
    """Grade the pairs that were looked at `min_evidence` times, with a prior worth `prior` looks."""
    if not log.searches["clicked"].any():
        raise InputError("the log has no clicks, so nothing can be judged: log clicks, or widen the window")
    listed = log.where(pl.col("shown").is_not_null())
    if not (listed.results["clicked"] & listed.results["rank"].is_not_null()).any():
        return _from_counts(log, model, min_evidence)
    pairs, impressions = _impressions(listed)
    model, reason = _choose(impressions, model)
    held_out = _held_out(listed)[impressions.search]
    perplexity = perplexities(impressions[~held_out], impressions[held_out], prior)
    fit = MODELS[model](impressions, prior)
    # Rounded, so that the order in which the log was summed cannot move a pair over a threshold.
    evidence = {"examined": fit.examined, "expected": fit.expected, "lift": fit.lift}
    pairs = pairs.with_columns(pl.Series(name, values).round(4) for name, values in evidence.items())
    judged = pairs.filter(pl.max_horizontal("examined", "clicks") >= min_evidence)
    grade = (pl.col("lift") / _top_of_scale(judged) * (TOP_GRADE + 1)).floor().clip(0, TOP_GRADE)
    judgments = _judgments(judged, pl.when(pl.col("clicks") > 0).then(grade).otherwise(0.0), model)
    unused = log.searches.height - listed.searches.height
    warnings: tuple[str, ...] = ()
    if unused:
        searches = counted(unused, "search", "searches")
        warnings = (f"the judgments leave out {searches} for which the log does not say what was shown",)
    return Inference(judgments, model, reason, pairs.height - judged.height, warnings, perplexity)


def _impressions(log: Log) -> tuple[pl.DataFrame, Impressions]:
    """The pairs of a query and a document, with their counts, and all their impressions."""
    results = log.results.drop_nulls("rank")
    queries = log.searches["query"].gather(results["search"])
    keys = queries.to_physical().cast(pl.UInt64) * 2**32 + results["doc_id"].to_physical()
    pair = (keys.rank("dense") - 1).to_numpy()
    rank = (results["rank"].clip(upper_bound=RANKS) - 1).cast(pl.UInt8).to_numpy()
    search, clicked = results["search"].to_numpy(), results["clicked"].to_numpy()
    impressions = Impressions(search, pair, rank, clicked, int(pair.max()) + 1)
    example = np.empty(impressions.pairs, np.uint32)
    example[pair] = np.arange(len(pair), dtype=np.uint32)
    counts = {
        "impressions": np.ones(len(pair), np.bool_),
        "clicks": impressions.clicked,
        "conversions": results["converted"].to_numpy(),
    }
    pairs = pl.DataFrame([queries.gather(example), results["doc_id"].gather(example)]).with_columns(
        pl.Series(name, impressions.count(wanted), pl.UInt32) for name, wanted in counts.items()
    )
    return pairs, impressions


def _choose(impressions: Impressions, asked: str | None) -> tuple[str, str]:
    if asked not in (None, "pbm"):
        return str(asked), "as asked"
    if RankCounts.of(impressions).can_estimate_bias:
        return "pbm", "as asked" if asked else "because documents appear at several ranks"
    if asked:
        return "pbm", "as asked, though too few documents change rank to identify it"
    return "coec", "because too few documents change rank to identify the position-based model"


def _held_out(log: Log) -> Flags:
    """For each search, whether its session is held out to test the models."""
    session = pl.coalesce(pl.col("session"), pl.int_range(pl.len(), dtype=pl.UInt64))
    return log.searches.select(session.hash() % HOLD_OUT_ONE_IN == 0).to_series().to_numpy()


def _top_of_scale(judged: pl.DataFrame) -> float:
    reached = pl.col("clicks").cum_sum() >= TOP_OF_SCALE * pl.col("clicks").sum()
    best = judged.select("lift", "clicks").sort("lift").filter(reached)
    top: float | None = best.select(pl.min("lift")).item()
    return top or 1.0


def _from_counts(log: Log, asked: str | None, min_evidence: float) -> Inference:
    """Judgments from click counts alone. They can say what is relevant, but not what is irrelevant."""
    if asked:
        raise InputError(
            f"{asked} needs the results that were shown, but the log has only clicks: name no model"
        )
    clicks = log.results.filter("clicked")
    pairs = clicks.group_by(log.searches["query"].gather(clicks["search"]), "doc_id").agg(
        clicks=pl.len(), conversions=pl.col("converted").sum()
    )
    judged = pairs.filter(pl.col("clicks") >= min_evidence)
    grade = (TOP_GRADE * pl.col("clicks") / pl.col("clicks").max().over("query")).ceil()
    reason = "because the log does not say what was shown"
    judgments = _judgments(judged, grade, "counts")
    return Inference(judgments, "counts", reason, pairs.height - judged.height, (ONLY_CLICKS,))


def _judgments(judged: pl.DataFrame, grade: pl.Expr, model: str) -> Judgments:
    grades = judged.select(
        pl.col("query").cast(pl.String).alias("query_id"),
        pl.col("doc_id").cast(pl.String),
        grade.alias("grade"),
        pl.lit("clicks").alias("source"),
        pl.lit(model).alias("model"),
        pl.exclude("query", "doc_id"),
    ).sort("query_id", "grade", "doc_id", descending=[False, True, False])
    texts = grades["query_id"].unique(maintain_order=True)
    return Judgments(grades, tuple(Query(text, text) for text in texts))


def under_queries(inferred: Judgments, queries: Sequence[Query], *, keep_others: bool = True) -> Judgments:
    """Move grades to the ids of the queries that have their text, in whatever case or spacing."""
    ids = pl.Series([query.id for query in queries], dtype=pl.String)
    targets = pl.DataFrame({"key": normalise_all(query.text for query in queries), "target": ids})
    grades = (
        inferred.grades.with_columns(key=normalised(pl.col("query_id")))
        .join(targets, on="key", how="left" if keep_others else "inner", maintain_order="left_right")
        .with_columns(query_id=pl.coalesce("target", "query_id"))
        .drop("key", "target")
    )
    known = {query.id: query for query in (*inferred.queries, *queries)}
    return Judgments(grades, tuple(known[id] for id in grades["query_id"].unique(maintain_order=True)))
