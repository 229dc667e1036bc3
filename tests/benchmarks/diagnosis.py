"""`diagnose` on the movies: planted causes, its time beside `evaluate`, and what its synonyms gain."""

import os
from zlib import crc32

import msgspec
import polars as pl
import tomli_w

from sidecar.cluster import loading
from tests.benchmarks.feedback_requests import judged_movies, write_movie_queries
from tests.benchmarks.harness import SIDECAR, Figure
from tests.diagnosis import planted

FIELDS = ["title^2", "text"]
REQUESTS = {"any word": {}, "every word": {"type": "cross_fields", "operator": "and"}}


def measure(bench):
    queries, _ = judged_movies(bench.data)
    yield from planted_causes(bench)
    yield from speed(bench, queries)
    yield from synonyms(bench, *halves(queries))


def planted_causes(bench):
    planter = planted.Planter(bench.data / "collections" / "movies" / "corpus.jsonl", seed=0)
    for shards in (1, 3):
        index = f"sidecar-bench-{os.getpid()}-planted-{shards}"
        alias = planter.load(bench.cluster, index, shards)
        bench.stack.callback(loading.delete_index, bench.cluster, index)
        table = planted.settings(bench.folder, bench.url, alias, planter.cases(bench.cluster, alias))
        (bench.folder / "sidecar.toml").write_text(tomli_w.dumps(table))
        found = bench.sidecar("diagnose", "films", "--format", "json").json
        for cause, right in planted.named_right(found["documents"]).items():
            yield Figure(f"planted, shards: {shards}: {cause} named right", right, f"of {planter.each}")


def speed(bench, queries):
    queries = queries[:: len(queries) // bench.scaled(1000)][: bench.scaled(1000)]
    systems = {name: system(bench.index("movies"), options) for name, options in REQUESTS.items()}
    systems["feedback"] = system(bench.index("movies"), {}) | {"feedback": {}}
    for name, films in systems.items():
        configure(bench, queries, films=films)
        jobs = {job: [*SIDECAR, job, "films", "--format", "json"] for job in ("evaluate", "diagnose")}
        timings = bench.race(jobs)
        label = f"{len(queries):,} queries, {name}"
        yield Figure(f"{label}: documents diagnosed", len(timings["diagnose"].json["documents"]))
        for job, timing in timings.items():
            yield Figure(f"{label}: {job}", timing.seconds, "s")
        yield Figure(f"{label}: ratio", timings["diagnose"].seconds / timings["evaluate"].seconds, "x")


def synonyms(bench, suggested_from, measured_on):
    """Rules from one set of queries, in a search analyser, measured on another."""
    files_by_request = {
        name: rule_files(bench, suggested_from, options) for name, options in REQUESTS.items()
    }
    texts = [text for files in files_by_request.values() for text in files.values()]
    index = bench.index("movies", definition=with_analysers(texts))
    for name, options in REQUESTS.items():
        files = files_by_request[name]
        analysers = {kind: f"rules{texts.index(text)}" for kind, text in files.items()}
        candidates = {kind: system(index, options | {"analyzer": one}) for kind, one in analysers.items()}
        configure(bench, measured_on, plain=system(index, options), **candidates)
        compared = bench.sidecar("compare", "plain", *files, "-m", "nDCG@10", "--format", "csv")
        for row in pl.read_csv(compared.output.encode()).iter_rows(named=True):
            label = f"{name}, {row['system']} ({files[row['system']].count(' => '):,})"
            for key in ("baseline", "difference", "low", "high", "wins", "losses"):
                yield Figure(f"{label}, nDCG@10 on {len(measured_on):,} other queries: {key}", row[key])


def rule_files(bench, queries, options):
    """The text of the file that `diagnose` writes, whole and in two parts."""
    configure(bench, queries, films=system(bench.index("movies"), options))
    bench.sidecar("diagnose", "films", "--max-queries", len(queries), "--synonyms", "synonyms.txt")
    whole = (bench.folder / "synonyms.txt").read_text()
    words, _, others = whole.partition("# synonym\n")
    return {"all rules": whole, "spellings and forms": words, "synonyms alone": others}


def with_analysers(texts):
    """The `english` analyser taken apart, with the lines of a file before its stop words and stemmer."""
    filters = {"possessive": {"type": "stemmer", "language": "possessive_english"}}
    analysers = {}
    for at, text in enumerate(texts):
        filters[f"rules{at}"] = {"type": "synonym_graph", "lenient": True, "synonyms": text.splitlines()}
        chain = ["possessive", "lowercase", f"rules{at}", "stop", "porter_stem"]
        analysers[f"rules{at}"] = {"tokenizer": "standard", "filter": chain}
    definition = loading.index_definition("collection")
    definition["settings"]["analysis"] = {"filter": filters, "analyzer": analysers}
    return definition


def halves(queries):
    """Split by text, so that no text is on both sides."""
    return [[query for query in queries if crc32(query.text.encode()) % 2 == side] for side in (0, 1)]


def system(index, options):
    request = {"query": {"multi_match": {"query": "{{query}}", "fields": FIELDS, **options}}}
    return {"index": index, "template_source": msgspec.json.encode(request).decode()}


def configure(bench, queries, **systems):
    table = write_movie_queries(bench, queries) | {"cluster": {"url": bench.url}, "systems": systems}
    (bench.folder / "sidecar.toml").write_text(tomli_w.dumps(table))
