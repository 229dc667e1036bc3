"""What feedback did to each system that uses it, against the same system without."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from sidecar.errors import SettingsError
from sidecar.evaluation.contrast import Contrast
from sidecar.evaluation.metrics.metric import parse_metric
from sidecar.evaluation.scores import Evaluation, Scores
from sidecar.model import Definition, Json
from sidecar.wording import EXAMPLES

PREFERRED_METRIC = "AP"
BADLY = 0.9
TERMS = 10


class Example(Struct, frozen=True):
    """One query's score without feedback and with it."""

    query_id: str
    before: float
    after: float


class Robustness(Struct, frozen=True):
    """How many queries feedback helped and hurt. The index is (helped - hurt) / all queries.

    `badly_hurt` queries lose over a tenth of `metric`. Recall is taken at the depth that both runs reach,
    and `extra_ms` is the median over queries.
    """

    baseline: str
    metric: str
    helped: int
    hurt: int
    unchanged: int
    badly_hurt: int
    robustness_index: float
    recall_change: float | None
    extra_ms: float | None
    most_helped: list[Example]
    most_hurt: list[Example]


class Effect(Struct, frozen=True):
    """What feedback did: `expanded` queries gained a term, and `added_terms` has the heaviest of each.

    `widened` and `reordered` count the queries for which it did each. `against` is None where no system
    without feedback was scored.
    """

    expanded: int
    widened: int
    reordered: int
    drift: float | None
    against: Robustness | None
    added_terms: dict[str, list[Json]]


def feedback_effects(evaluation: Evaluation) -> Iterator[tuple[str, Effect]]:
    systems = evaluation.systems.values()
    plain = [scores for scores in systems if "added_terms" not in scores.run.rankings]
    for scores in systems:
        if "added_terms" not in scores.run.rankings:
            continue
        judged = scores.run.rankings.filter(pl.col("query_id").is_in(evaluation.query_ids.implode()))
        twins = [other for other in plain if _request(other) == _request(scores)] or plain
        heaviest = pl.col("added_terms").fill_null([]).list.head(TERMS)
        terms = dict(judged.select("query_id", heaviest).iter_rows())
        drift = judged.select(pl.mean("drift")).item() if "drift" in judged else None
        against = _robustness(evaluation, twins[0], scores) if twins else None
        modes = Counter(judged.get_column("feedback_mode", default=pl.Series()))
        expanded = sum(map(bool, terms.values()))
        yield scores.run.name, Effect(expanded, modes["widen"], modes["reorder"], drift, against, terms)


def _request(scores: Scores) -> Definition:
    """The system's definition without its feedback."""
    return replace(scores.run.provenance.request or Definition(), feedback=None)


def _robustness(evaluation: Evaluation, plain: Scores, expanded: Scores) -> Robustness:
    metric = PREFERRED_METRIC if PREFERRED_METRIC in evaluation.metrics else evaluation.metrics[0]
    difference = Contrast(plain, expanded).difference(metric, np.arange(len(evaluation.query_ids)))
    order = np.argsort(difference.changes, kind="stable").tolist()

    def examples(rows: list[int]) -> list[Example]:
        before, after = difference.before.tolist(), difference.after.tolist()
        return [Example(evaluation.query_ids[at], before[at], after[at]) for at in rows[:EXAMPLES]]

    return Robustness(
        baseline=plain.run.name,
        metric=metric,
        helped=difference.wins,
        hurt=difference.losses,
        unchanged=difference.ties,
        badly_hurt=int((difference.after < BADLY * difference.before).sum()),
        robustness_index=(difference.wins - difference.losses) / len(difference),
        recall_change=_recall_change(evaluation, plain, expanded),
        extra_ms=_extra_ms(plain, expanded),
        most_helped=examples(order[::-1][: difference.wins]),
        most_hurt=examples(order[: difference.losses]),
    )


def _recall_change(evaluation: Evaluation, plain: Scores, expanded: Scores) -> float | None:
    """None where the grades do not say what is relevant."""
    depth = max(1, min(plain.depth, expanded.depth))
    recall = parse_metric(f"R@{depth}")
    with suppress(SettingsError):
        before, after = (evaluation.measure(recall, scores.hits, depth) for scores in (plain, expanded))
        return float((after - before).mean())
    return None


def _extra_ms(plain: Scores, expanded: Scores) -> float | None:
    both = expanded.run.rankings.join(plain.run.rankings, "query_id", suffix="_plain")
    if "took_ms_plain" not in both:
        return None
    extra: float | None = both.select((pl.col("took_ms") - pl.col("took_ms_plain")).median()).item()
    return extra
