"""A live gate beside two `_rank_eval` calls, and a comparison of two large saved runs: whole processes."""

import json
import sys

import numpy as np
import polars as pl
import tomli_w

from sidecar.formats.judgments import write_judgments
from sidecar.formats.runs import write_run
from sidecar.judgments.files import read_judgments
from sidecar.model import Judgments, Run
from tests.benchmarks.harness import SIDECAR, Bench, Figure

SYSTEMS = {"production": ["title^2", "text"], "candidate": ["title", "text"]}
DEPTH = 10

# With "start-up", the script first imports what the gate imports; without, only what it needs itself.
RANK_EVAL = """
import csv, json, sys, urllib.request
url, index, systems, *start_up = sys.argv[1:]
if start_up:
    from sidecar.cli import app
    app.prepare_process()
    import sidecar.experiments.gate.job, sidecar.reports.verdict, sidecar.systems.build
ratings = {}
for row in csv.DictReader(open("judgments.csv", encoding="utf-8-sig")):
    rating = {"_index": index, "_id": row["docid"], "rating": int(float(row["rating"]))}
    ratings.setdefault((row["query_id"], row["query"]), []).append(rating)
for fields in json.loads(systems).values():
    requests = [
        {"id": id, "request": {"query": {"multi_match": {"query": text, "fields": fields}}}, "ratings": rated}
        for (id, text), rated in ratings.items()
    ]
    body = json.dumps({"requests": requests, "metric": {"dcg": {"k": 10, "normalize": True}}}).encode()
    call = urllib.request.Request(f"{url}/{index}/_rank_eval", body, {"content-type": "application/json"})
    reply = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call))
    assert len(reply["details"]) == len(ratings) and not reply["failures"]
    print(reply["metric_score"])
"""


def measure(bench: Bench):
    yield from _saved(bench, bench.scaled(100_000))
    yield from _live(bench, bench.scaled(1_000))


def _live(bench, count):
    index = bench.index("movies")
    judged = read_judgments(bench.data / "collections" / "movies")
    kept = set(judged.query_ids.sample(count, seed=0))
    grades = judged.grades.filter(pl.col("query_id").is_in(kept))
    queries = tuple(query for query in judged.queries if query.id in kept)
    write_judgments(Judgments(grades, queries), bench.folder / "judgments.csv")
    systems = {name: {"index": index, "fields": fields} for name, fields in SYSTEMS.items()}
    systems |= {f"{name}-by-id": {"extends": name, "id_field": "id"} for name in SYSTEMS}
    settings = {"judgments": "judgments.csv", "cluster": {"url": bench.url}, "systems": systems}
    (bench.folder / "sidecar.toml").write_text(tomli_w.dumps(settings))

    script = [sys.executable, "-c", RANK_EVAL, bench.url, index, json.dumps(SYSTEMS)]
    commands = {
        "sidecar gate": [*SIDECAR, "gate", *SYSTEMS],
        "sidecar gate, with a keyword id_field": [*SIDECAR, "gate", *(f"{name}-by-id" for name in SYSTEMS)],
        "two _rank_eval calls after the same start-up": [*script, "start-up"],
        "two _rank_eval calls from a bare script": script,
    }
    timings = bench.race(commands, codes=(0, 1, 3), warm_up=2)
    assert f"over {count:,} queries" in timings["sidecar gate"].output
    assert all(len(timing.output.splitlines()) >= len(SYSTEMS) for timing in timings.values())
    for name, timing in timings.items():
        yield Figure(f"two systems, {count:,} movies queries: {name}", timing.seconds, "s")


def write_large_runs(folder, count):
    """baseline.jsonl, candidate.jsonl and large.qrels, in which nearly every ranking changes."""
    random = np.random.default_rng(0)
    pool = random.integers(0, 1_000_000, (count, 1)) + np.arange(2 * DEPTH) * 1_000_003
    query_ids = pl.int_range(count, eager=True).cast(pl.String)
    for name in ("baseline", "candidate"):
        order = np.argsort(np.arange(2 * DEPTH) + random.normal(0, 3, pool.shape))[:, :DEPTH]
        doc_ids = pl.Series(np.take_along_axis(pool, order, 1)).arr.to_list().cast(pl.List(pl.String))
        rankings = pl.DataFrame({"query_id": query_ids, "doc_ids": doc_ids})
        write_run(Run(name, rankings, DEPTH), folder / f"{name}.jsonl")
    judged = pool[:, ::2]
    grades = {
        "query_id": query_ids.gather(np.repeat(np.arange(count), judged.shape[1])),
        "doc_id": pl.Series(judged.ravel()).cast(pl.String),
        "grade": random.integers(0, 4, judged.size).astype(float),
    }
    write_judgments(Judgments(pl.DataFrame(grades)), folder / "large.qrels")


def _saved(bench, count):
    write_large_runs(bench.folder, count)
    arguments = ["baseline.jsonl", "candidate.jsonl", "--judgments", "large.qrels"]
    timings = bench.race(
        {name: [*SIDECAR, name, *arguments] for name in ("compare", "gate")}, codes=(0, 1, 3)
    )
    for name, timing in timings.items():
        assert f"{count:,} queries" in timing.output
        yield Figure(
            f"two saved runs, {count:,} queries at depth {DEPTH}: sidecar {name}", timing.seconds, "s"
        )
        yield Figure(f"peak memory: sidecar {name}", timing.peak_mb, "MB")
