"""How often the gate is wrong, found by drawing query sets from real runs whose true difference is known."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl

from sidecar.evaluation.comparison import compare_runs
from sidecar.evaluation.gate.margins import margin_outcome, proven_bound
from sidecar.evaluation.gate.rules import GateRules
from sidecar.evaluation.statistics.differences import Difference
from sidecar.formats.runs import read_run
from sidecar.judgments.files import read_judgments
from sidecar.model import Judgments
from sidecar.project.project import Inputs, Project
from sidecar.systems.runner import Runner
from tests.benchmarks.harness import Bench, Figure
from tests.benchmarks.workers import workers

RULES = GateRules()
SIZES = (50, 200, 1000)
DRAWS = 4_000
MOVIE_QUERIES = 5_000
NEWER_FILMS = """{"query": {"bool": {
    "must": {"multi_match": {"query": "{{query}}", "fields": ["title^2", "text"]}},
    "filter": {"range": {"year": {"gte": 2002}}}}}}"""
NO_CHRISTMAS = """{"query": {"bool": {
    "must": {"multi_match": {"query": "{{query}}", "fields": ["title^2", "text"]}},
    "must_not": {"match": {"title": "christmas"}}}}}"""
LIVE = {
    "cranfield": {
        "feedback": {"feedback": {"source": "top"}},
        "no title": {"fields": ["text"]},
    },
    "scifact": {"no title": {"fields": ["text"]}},
    "movies": {
        "no title": {"fields": ["text"]},
        "title boost 1": {"fields": ["title", "text"]},
        "year filter": {"template_source": NEWER_FILMS},
        "no text": {"fields": ["title"]},
        "title boost 2.2": {"fields": ["title^2.2", "text"]},
        "christmas excluded": {"template_source": NO_CHRISTMAS},
    },
}


def measure(bench: Bench):
    draws = bench.scaled(DRAWS)
    pairs = (*saved_pairs(bench.data), *_live_pairs(bench))
    populations = {name: changes if changes.mean() < 0 else -changes for name, changes in pairs}
    with workers() as pool:
        jobs = {
            (name, size): pool.submit(rates, drops, size, draws)
            for name, drops in populations.items()
            for size in SIZES
        }
        for name, drops in populations.items():
            yield Figure(f"{name}: queries changed", 100 * np.mean(drops != 0), "%")
            yield Figure(f"{name}: true drop in {RULES.metric}", -drops.mean())
            for size in SIZES:
                for label, share in jobs[name, size].result().items():
                    yield Figure(f"{name}, {size:,} queries: {label}", 100 * share, "%")
    one_in_a_hundred = np.array([-1.0] + [0.0] * 99)
    for size in SIZES:
        samples = _draw(one_in_a_hundred, size, draws)
        label = f"1 query in 100 falls from 1 to 0, {size:,} queries"
        yield Figure(f"{label}: passes", 100 * outcomes(samples, RULES.margin)["pass"], "%")
        yield Figure(f"{label}: the stated bound is wrong", 100 * wrong_bounds(samples, -0.01), "%")


def rates(drops, size, draws):
    """`drops` is the population. No true change is made of it in two ways.

    Either each query's sides are swapped at random; or, to keep it lopsided, wins and losses are drawn at
    odds that cancel out, and the worse of the two directions counts.
    """
    samples, margin = _draw(drops, size, draws), -drops.mean()
    swapped = outcomes(_draw(np.concatenate([drops, -drops]), size, draws), RULES.margin)
    chances = _chances_of_no_change(drops)
    either_way = [outcomes(_draw(sign * drops, size, draws, chances), RULES.margin) for sign in (1, -1)]
    return {
        "a drop equal to the margin passes": outcomes(samples, margin)["pass"],
        "the stated bound is wrong": wrong_bounds(samples, -margin),
        "no change is called a regression": swapped["regression"],
        "the same if lopsided": max(found["regression"] for found in either_way),
        "no change passes": swapped["pass"],
        "the real drop is called a regression": outcomes(samples, RULES.margin)["regression"],
    }


def wrong_bounds(samples, truth):
    """Over all samples, whether they pass or not, which is what a pass under a wide margin would state."""
    return np.mean([proven_bound(sample) > truth for sample in samples])


def outcomes(samples, margin):
    found = Counter(margin_outcome(sample, margin) for sample in samples)
    return Counter({outcome: count / len(samples) for outcome, count in found.items()})


def _draw(population, size, draws, chances=None):
    zeros = np.zeros(size)
    samples = np.random.default_rng(size).choice(population, (draws, size), p=chances)
    return [Difference(zeros, changes) for changes in samples]


def _chances_of_no_change(changes):
    wins, losses = changes > 0, changes < 0
    chances = np.ones(len(changes))
    chances[wins] = -changes[losses].sum() / changes[wins].sum()
    chances[wins | losses] /= chances[wins | losses].mean()
    return chances / chances.sum()


def _changes(baseline, candidate, judgments):
    [compared] = compare_runs(baseline, [candidate], judgments, [RULES.metric]).candidates
    return compared.differences[RULES.metric].changes


def saved_pairs(data):
    for track, pattern in {"web2012": "run.*", "robust03": "input.*"}.items():
        folder = data / "runs" / track
        judgments = read_judgments(next(folder.glob("*qrels*")))
        runs = [
            replace(read_run(path), name=path.name.split(".")[1]) for path in sorted(folder.glob(pattern))
        ]
        for first, second in combinations(runs, 2):
            yield f"{track}, {first.name} and {second.name}", _changes(first, second, judgments)


def _live_pairs(bench):
    for collection, variants in LIVE.items():
        systems = {"production": {"index": bench.index(collection), "fields": ["title^2", "text"]}}
        systems |= {name: {"extends": "production", **variant} for name, variant in variants.items()}
        folder = bench.data / "collections" / collection
        judged = read_judgments(folder)
        kept = judged.query_ids.tail(bench.scaled(MOVIE_QUERIES))
        judgments = Judgments(judged.grades.filter(pl.col("query_id").is_in(kept.implode())), judged.queries)
        project = Project(
            {"cluster": {"url": bench.url}, "systems": systems}, None, Inputs(judgments=judgments)
        )
        with Runner() as runner:
            baseline, *candidates = runner.run(project.systems(systems), project.queries_to_run, depth=10)
        for candidate in candidates:
            yield f"{collection}, {candidate.name}", _changes(baseline, candidate, project.judgments)
