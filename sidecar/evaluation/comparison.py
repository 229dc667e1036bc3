"""Candidates against one baseline, on the same queries at one depth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.changes import Changes, find_changes
from sidecar.evaluation.contrast import Contrast
from sidecar.evaluation.metrics.conventions import Conventions
from sidecar.evaluation.metrics.metric import parse_metric, without_cutoff
from sidecar.evaluation.reasons import Reason, fallen, first_page, ranks
from sidecar.evaluation.scores import DEFAULT_CONVENTIONS, Evaluation, score_runs
from sidecar.evaluation.statistics.differences import Difference
from sidecar.evaluation.statistics.significance import TESTS, Significance, significances
from sidecar.evaluation.summary import RunSummary, summarise_runs
from sidecar.evaluation.validation import require_same_wording, validate_run
from sidecar.model import TOP, Judgments, Query, Run
from sidecar.wording import suggest

REASONS = 5
FEW_CHANGED = 10
JUDGED_GAP = 0.1


@dataclass(frozen=True)
class Candidate:
    """One run, how its rankings differ from the baseline's, and the queries that show it."""

    run: Run
    changes: Changes
    reasons: tuple[Reason, ...]

    @property
    def name(self) -> str:
        return self.run.name


@dataclass(frozen=True)
class ScoredCandidate(Candidate):
    """A candidate with scores. `differences` and `tests` are by metric."""

    contrast: Contrast
    tests: Mapping[str, Significance] = field(default_factory=dict)

    @property
    def differences(self) -> Mapping[str, Difference]:
        return self.contrast.differences


@dataclass(frozen=True, kw_only=True)
class RankingComparison:
    """How much the rankings differ, which needs no judgments.

    `top` is the size of the first page. `titles` are by document id, where a live system could give them.
    """

    baseline: Run
    candidates: tuple[Candidate, ...] = ()
    queries: Mapping[str, Query]
    top: int
    titles: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def runs(self) -> list[Run]:
        return [self.baseline, *(candidate.run for candidate in self.candidates)]

    @cached_property
    def summaries(self) -> dict[str, RunSummary]:
        return {run.name: RunSummary(run.name, run, top=self.top) for run in self.runs}

    @property
    def depth_seen(self) -> int:
        return max(candidate.changes.depth for candidate in self.candidates)

    @property
    def warnings(self) -> list[str]:
        return list(self.notes)

    def text(self, query_id: str) -> str:
        return self.queries[query_id].text if query_id in self.queries else query_id

    def reason(self, run: Run, query_id: str, metric: str | None = None) -> Reason:
        return self._reason(run, query_id, {}, self.top)

    def _reason(self, run: Run, query_id: str, grades: Mapping[str, float], reach: int) -> Reason:
        before = first_page(self.baseline, run, query_id, grades, self.top)
        after = first_page(run, self.baseline, query_id, grades, self.top)
        lost = fallen(ranks(self.baseline, query_id), ranks(run, query_id), grades, reach)
        return Reason(query_id, self.text(query_id), None, None, before, after, lost)

    def tested(self, test: str = "t", seed: int = 0) -> Self:
        """With a p-value for each candidate and each metric that was scored."""
        if test not in TESTS:
            raise SettingsError(f"unknown test {test!r}: {suggest(test, TESTS)}")
        return self


@dataclass(frozen=True, kw_only=True)
class Comparison(RankingComparison):
    """Whether the rankings are better, by the judgments.

    `depth` is what metrics without a cutoff saw; None if no run records one and all were read whole.
    """

    candidates: tuple[ScoredCandidate, ...] = ()
    evaluation: Evaluation
    depth: int | None
    test: str | None = None

    @cached_property
    def summaries(self) -> dict[str, RunSummary]:
        return summarise_runs(self.evaluation, self.top)

    @property
    def judged(self) -> dict[str, float]:
        return {name: summary.judged or 0 for name, summary in self.summaries.items()}

    @property
    def depth_seen(self) -> int:
        return self.evaluation.depth

    @property
    def warnings(self) -> list[str]:
        found = [*self.evaluation.warnings, *self.notes]
        metric = self.evaluation.metrics[0]
        for candidate in self.candidates:
            difference = candidate.differences[metric]
            changed = difference.wins + difference.losses
            if 0 < changed < FEW_CHANGED:
                found.append(
                    f"{candidate.name} changes {metric} on only {changed} of {len(difference):,} "
                    "queries, too few for a reliable interval: look at each, and add assertions for them"
                )
            if abs(self.judged[candidate.name] - self.judged[self.baseline.name]) > JUDGED_GAP:
                found.append(
                    f"the judgments cover {candidate.name} and {self.baseline.name} unevenly, and an "
                    "unjudged result counts as not relevant: write a sheet to grade with the "
                    "`unjudged` option"
                )
        return found

    def reason(self, run: Run, query_id: str, metric: str | None = None) -> Reason:
        """With the query's scores on `metric`, or on the main metric."""
        evaluation = self.evaluation
        own = pl.col("query_id") == query_id
        grades = dict(evaluation.judgments.grades.filter(own).select("doc_id", "grade").iter_rows())
        if not grades:
            return super().reason(run, query_id)
        metric = metric or evaluation.metrics[0]
        was, now = (
            evaluation.systems[side.name].per_query.filter(own)[metric] for side in (self.baseline, run)
        )
        reason = self._reason(run, query_id, grades, parse_metric(metric).reach(evaluation.depth))
        return replace(reason, metric=metric, scores=(was.item(), now.item()))

    def tested(self, test: str = "t", seed: int = 0) -> Self:
        super().tested(test, seed)
        by_metric = {
            metric: significances([one.differences[metric].sample for one in self.candidates], test, seed)
            for metric in self.evaluation.metrics
        }
        candidates = tuple(
            replace(candidate, tests={metric: found[at] for metric, found in by_metric.items()})
            for at, candidate in enumerate(self.candidates)
        )
        return replace(self, candidates=candidates, test=test)


def compare_runs(
    baseline: Run,
    candidates: Sequence[Run],
    judgments: Judgments | None,
    metrics: Sequence[str],
    queries: Sequence[Query] = (),
    conventions: Conventions = DEFAULT_CONVENTIONS,
    depth: int | None = None,
) -> RankingComparison:
    """A comparison of scores or, without judgments, of rankings alone."""
    if judgments:
        return compare_scores(baseline, candidates, judgments, metrics, queries, conventions, depth)
    baseline, *others = runs = _named_apart(baseline, candidates)
    for run in runs:
        if run.rankings.is_empty():
            raise InputError(f"{run.name} has no query: run it again, with queries")
        validate_run(run, run.rankings["query_id"], ())
    by_id = {query.id: query for query in queries}
    comparison = RankingComparison(baseline=baseline, queries=by_id, top=_top(runs))
    compared = []
    for run in others:
        changes = find_changes(baseline, run, comparison.top)
        reasons = tuple(comparison.reason(run, query_id) for query_id in changes.most_changed(REASONS))
        compared.append(Candidate(run, changes, reasons))
    return replace(comparison, candidates=tuple(compared))


def compare_scores(
    baseline: Run,
    candidates: Sequence[Run],
    judgments: Judgments,
    metrics: Sequence[str],
    queries: Sequence[Query] = (),
    conventions: Conventions = DEFAULT_CONVENTIONS,
    depth: int | None = None,
) -> Comparison:
    """Metrics without a cutoff see `depth` hits, or as many as the shallowest run recorded."""
    baseline, *others = runs = _named_apart(baseline, candidates)
    common = min(filter(None, [depth, *(run.depth for run in runs)]), default=None)
    evaluation = score_runs(runs, judgments, metrics, queries, conventions, common)
    comparison = Comparison(
        baseline=baseline,
        queries=evaluation.queries_by_id,
        top=_top(runs),
        evaluation=evaluation,
        depth=common,
        notes=tuple(_doubts(evaluation, depth)),
    )
    return replace(comparison, candidates=tuple(_scored(comparison, run) for run in others))


def _scored(comparison: Comparison, run: Run) -> ScoredCandidate:
    evaluation = comparison.evaluation
    changes = find_changes(comparison.baseline, run, comparison.top, evaluation.query_ids)
    contrast = Contrast(
        evaluation.systems[comparison.baseline.name], evaluation.systems[run.name], evaluation.weights
    )
    losers = list(contrast.moves(contrast.differences[evaluation.metrics[0]], contrast.rows, -1))
    reasons = tuple(comparison.reason(run, query_id) for query_id in losers[:REASONS])
    return ScoredCandidate(run, changes, reasons, contrast)


def _top(runs: Sequence[Run]) -> int:
    return min(TOP, *(run.depth or TOP for run in runs))


def _named_apart(baseline: Run, candidates: Sequence[Run]) -> list[Run]:
    """The runs under distinct names. A saved baseline usually has the name of its candidate."""
    if not candidates:
        raise SettingsError("there is nothing to compare the baseline with: name a candidate")
    named: dict[str, Run] = {}
    for number, run in (*enumerate(candidates, 1), ("baseline", baseline)):
        name = run.name
        while name in named:
            name = f"{name} ({number})"
        named[name] = replace(run, name=name)
    *others, first = named.values()
    for run in others:
        require_same_wording(first, run)
    return [first, *others]


def _doubts(evaluation: Evaluation, depth: int | None) -> Iterator[str]:
    baseline, *_ = systems = list(evaluation.systems.values())
    if len(baseline.missing):
        yield (
            f"no side ran {len(baseline.missing):,} of the judged queries; the differences leave them out, "
            "since they would only make a change look smaller"
        )
    unknown = [scores.run.name for scores in systems if scores.run.depth and scores.run.queries is None]
    is_known_by_id = any(query.id != query.text or query.params for query in evaluation.queries)
    if unknown and len(unknown) < len(systems) and is_known_by_id:
        yield (
            f"{unknown[0]} does not record what its queries were, so one that was reworded since "
            "cannot be noticed: save the run again"
        )
    if not (uncut := without_cutoff(evaluation.metrics)):
        return
    shallowest = min(systems, key=lambda scores: (scores.depth, scores.run.depth or 0))
    name, reached = shallowest.run.name, shallowest.depth
    looks_cut = np.median(shallowest.hits.length) >= 0.8 * reached
    if shallowest.run.depth is None and reached < evaluation.depth and looks_cut:
        yield (
            f"{name} records no depth and has at most {reached:,} results a query, which lowers {uncut}: "
            f"if it was cut there, set `depth` to {reached}"
        )
    elif depth and any(scores.run.depth == reached < depth for scores in systems):
        yield f"all sides are cut to depth {reached:,}, not {depth:,}, for {uncut}: one was saved no deeper"
