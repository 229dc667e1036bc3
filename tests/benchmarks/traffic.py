"""What it costs to settle a change from traffic, and how often that is wrong. Movies' grades stand in."""

import json
from dataclasses import replace
from functools import cached_property
from math import ceil
from statistics import geometric_mean

import numpy as np
import polars as pl

from sidecar.evaluation.metrics.metric import parse_metric
from sidecar.evaluation.statistics.betting import Game
from sidecar.evaluation.statistics.differences import RISK
from sidecar.evaluation.traffic.draw import FIRST_SHEET, LEAST_GROWTH, MOST_GROWTH, Draw
from sidecar.evaluation.traffic.standing import Standing
from sidecar.evaluation.traffic.swings import Swings
from sidecar.judgments.files import read_judgments
from sidecar.model import GRADES, PAIR
from sidecar.project.project import Inputs, Project
from sidecar.systems.runner import Runner
from tests.benchmarks.calibration import NEWER_FILMS, NO_CHRISTMAS, RULES
from tests.benchmarks.gate import write_large_runs
from tests.benchmarks.harness import SIDECAR, Bench, Figure
from tests.benchmarks.workers import workers

METRIC = parse_metric(RULES.metric)
LOOPS = 200
ORDERS = 2_000
MOST_SHEETS = 10
FLATTERY = 0.3
"""How often the biased model calls a document relevant because the candidate ranks it higher."""
CHANGES = {
    "title boost 2.2": {"fields": ["title^2.2", "text"]},
    "christmas excluded": {"template_source": NO_CHRISTMAS},
    "no text": {"fields": ["title^2"]},
    "tie breaker 0.1": {"tie_breaker": 0.1},
    "year filter": {"template_source": NEWER_FILMS},
    "title boost 1": {"fields": ["title", "text"]},
}


def measure(bench: Bench):
    yield from _speed(bench, bench.scaled(100_000))
    judgments, baseline, candidates = movie_runs(bench)
    savings = []
    with workers() as pool:
        jobs = {}
        for candidate in candidates:
            change = Change(baseline, candidate, judgments)
            jobs[candidate.name] = (
                pool.submit(change.costs, bench.scaled(LOOPS)),
                pool.submit(change.errors, bench.scaled(LOOPS), bench.scaled(ORDERS)),
                pool.submit(change.with_a_model, bench.scaled(LOOPS // 2)),
            )
        for name, (costs, errors, with_a_model) in jobs.items():
            figures = costs.result() | errors.result() | with_a_model.result()
            savings.append(figures["saving"])
            for label, value in figures.items():
                yield Figure(f"{name}: {label}", value)
    yield Figure("geometric mean of the savings", geometric_mean(savings), "x")


def movie_runs(bench):
    systems = {"production": {"index": bench.index("movies"), "fields": ["title^2", "text"]}}
    systems |= {name: {"extends": "production", **change} for name, change in CHANGES.items()}
    judgments = read_judgments(bench.data / "collections" / "movies")
    project = Project({"cluster": {"url": bench.url}, "systems": systems}, None, Inputs(judgments=judgments))
    with Runner() as runner:
        baseline, *candidates = runner.run(project.systems(systems), project.queries_to_run, depth=10)
    return judgments, baseline, candidates


class Rater:
    """Knows a grade for every pair of the swings."""

    def __init__(self, grades):
        self.grades = {(query_id, doc_id): grade for query_id, doc_id, grade in grades.iter_rows()}

    def __call__(self, sheet):
        pairs = sheet.select(PAIR)
        return pairs.with_columns(
            pl.Series("grade", [self.grades[pair] for pair in pairs.rows()], pl.Float64)
        )


class Change:
    """Two runs with all their results graded, where an unjudged one is not relevant."""

    def __init__(self, baseline, candidate, judgments):
        self.baseline, self.candidate, self.judgments = baseline, candidate, judgments
        self.swings = Swings.between(baseline, candidate, judgments.queries, METRIC)
        pairs = self.swings.pairs.select(self.swings.query_ids.gather(self.swings.query), "doc_id")
        self.grades = pairs.join(judgments.grades, PAIR, "left", maintain_order="left").fill_null(0)
        self.changes = self.swings.ranges(self.grades).likely
        self.truth = float(self.swings.shares @ self.changes)

    @cached_property
    def rater(self):
        return Rater(self.grades)

    def draws(self, count):
        random = np.random.default_rng(0)
        return (Draw.of(self.swings, random.random(len(self.changes))) for _ in range(count))

    def loop(self, draw, margin, model=None):
        """The last standing, and the number of sheets that people filled. People always check a model."""
        standing = Standing(draw, margin, GRADES.to_frame())
        for sheets in range(MOST_SHEETS + 1):
            standing = standing.with_model(model) if model else standing
            if sheets == MOST_SHEETS or not (standing.outcome == "inconclusive" or standing.model_alone):
                break
            if standing.model_alone:
                sheet = standing.by_people.sheet(standing.by_people.next_stop(margin))
            else:
                sheet = standing.sheet()
            standing = replace(standing, people=pl.concat([standing.people, self.rater(sheet)]))
        return standing, sheets

    def costs(self, loops):
        ends = [self.loop(draw, RULES.margin) for draw in self.draws(loops)]
        grades = np.quantile([standing.people.height for standing, _ in ends], 0.8)
        at_random, one_at_a_time = np.quantile(list(self._grades_at_random(loops)), 0.8, axis=0)
        return {
            "rankings changed, %": 100 * len(self.changes) / self.swings.traffic_size,
            "true change": self.truth,
            "passes, %": _percent(standing.outcome == "pass" for standing, _ in ends),
            "regressions, %": _percent(standing.outcome == "regression" for standing, _ in ends),
            "grades for a verdict four times in five": grades,
            "the same with random queries": at_random,
            "the same with random queries and a look after each": one_at_a_time,
            "saving": at_random / grades,
            "median sheets": np.median([sheets for _, sheets in ends]),
            "at most six sheets, %": _percent(sheets <= 6 for _, sheets in ends),
        }

    def _grades_at_random(self, loops):
        """The same bets on queries drawn at random and graded whole: in such sheets, and one at a time."""
        results = pl.concat(run.hits() for run in (self.baseline, self.candidate)).unique(PAIR)
        known = pl.DataFrame({"query_id": self.swings.query_ids, "change": self.changes})
        queries = self.baseline.rankings.select("query_id").join(
            known, "query_id", "left", maintain_order="left"
        )
        queries = queries.join(results.group_by("query_id").len(), "query_id", "left", maintain_order="left")
        changes, sizes = (queries[column].fill_null(0).to_numpy() for column in ("change", "len"))
        count, random = len(changes), np.random.default_rng(0)
        stakes = np.full(count, 1 / count)
        for _ in range(loops):
            order = random.permutation(count)
            games = [(changes[order] / count, -RULES.margin), (-changes[order] / count, 0)]
            wealth = np.maximum(*(Game(stakes, terms, count).wealth(total) for terms, total in games))
            needed, costs = np.argmax(wealth >= 1 / RISK) + 1, np.cumsum(sizes[order])
            reached = np.searchsorted(costs, FIRST_SHEET)
            while reached < needed:
                more = min(Game(stakes, terms, reached).draws_to_win(total, RISK) for terms, total in games)
                reached = ceil(np.clip(reached + more, LEAST_GROWTH * reached, MOST_GROWTH * reached))
            yield costs[min(reached, count) - 1], costs[needed - 1]

    def errors(self, loops, orders):
        """For a false pass the margin is the true drop. For a false alarm, sides are swapped at random."""
        loss, level = self.as_a_loss(), self._without_effect()
        too_high = too_low = 0
        for draw in self.draws(orders):
            terms, drawn = draw.terms(self.changes), min(len(draw.order) - 1, 2_000)
            too_high += Game(draw.stakes, terms, drawn).wealth(self.truth).max() >= 1 / RISK
            too_low += Game(draw.stakes, -terms, drawn).wealth(-self.truth).max() >= 1 / RISK
        return {
            "false passes, %": loss.share("pass", 5 * loops, -loss.truth),
            "false alarms, %": level.share("regression", loops, RULES.margin),
            "lower bound ever wrong, with a look after each query, %": 100 * too_high / orders,
            "upper bound ever wrong, %": 100 * too_low / orders,
        }

    def with_a_model(self, loops):
        loss, level = self.as_a_loss(), self._without_effect()
        flatterer = loss._flatterer()
        alone = (
            Standing(draw, -loss.truth, GRADES.to_frame()).with_model(flatterer)
            for draw in loss.draws(max(loops // 5, 1))
        )
        helped = [
            self.loop(draw, RULES.margin, self.rater)[0].people.height
            for draw in self.draws(max(loops // 4, 1))
        ]
        return {
            "a biased model alone: false passes, %": _percent(one.outcome == "pass" for one in alone),
            "corrected: false passes, %": loss.share("pass", loops, -loss.truth, flatterer),
            "corrected: false alarms, %": level.share("regression", loops, RULES.margin, level._flatterer()),
            "people's grades beside a perfect model": np.quantile(helped, 0.8),
        }

    def share(self, outcome, loops, margin, model=None):
        return _percent(self.loop(draw, margin, model)[0].outcome == outcome for draw in self.draws(loops))

    def as_a_loss(self):
        return self if self.truth < 0 else self._reversed()

    def _reversed(self):
        return Change(self.candidate, self.baseline, self.judgments)

    def _without_effect(self):
        runs = [run.rankings.select("query_id", "doc_ids") for run in (self.baseline, self.candidate)]
        swapped = pl.Series(np.random.default_rng(0).random(runs[0].height) < 0.5)
        mixed = [
            pl.concat([own.filter(~swapped), other.filter(swapped)]) for own, other in (runs, runs[::-1])
        ]
        change = Change(*(replace(self.baseline, rankings=rankings) for rankings in mixed), self.judgments)
        return change if change.truth >= 0 else change._reversed()

    def _flatterer(self):
        flattered = (self.swings.shift > 0) & (np.random.default_rng(1).random(self.grades.height) < FLATTERY)
        return Rater(self.grades.with_columns(grade=np.maximum(self.grades["grade"].to_numpy(), flattered)))


def _percent(flags):
    return 100 * np.mean(list(flags))


def _speed(bench, count):
    write_large_runs(bench.folder, count)
    queries = (
        {"id": str(rank), "text": f"query {rank}", "weight": count / (rank + 1)} for rank in range(count)
    )
    (bench.folder / "traffic.jsonl").write_text("\n".join(map(json.dumps, queries)))
    arguments = ["baseline.jsonl", "candidate.jsonl", "--traffic", "traffic.jsonl", "--unjudged", "sheet.csv"]
    timing = bench.race({"gate": [*SIDECAR, "gate", *arguments]}, codes=(3,))["gate"]
    assert f"{count:,} queries" in timing.output
    yield Figure(f"a sheet from saved runs of {count:,} queries", timing.seconds, "s")
