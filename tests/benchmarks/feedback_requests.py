"""Queries for movies, and requests in the shapes that shops send: strict, and with business signals."""

from functools import cache

import msgspec
import polars as pl

from sidecar.formats.judgments import write_judgments
from sidecar.formats.queries import read_queries
from sidecar.judgments.files import read_judgments
from sidecar.model import Judgments


@cache
def judged_movies(data):
    """The queries that have judgments, and those judgments."""
    folder = data / "collections" / "movies"
    grades = read_judgments(folder / "qrels" / "test.tsv").grades
    judged = set(grades["query_id"])
    return [query for query in read_queries(folder / "queries.jsonl") if query.id in judged], grades


def write_movie_queries(bench, queries):
    """Writes the queries and their judgments, and returns the settings that name them."""
    _, grades = judged_movies(bench.data)
    (bench.folder / "queries.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(queries))
    chosen = grades.filter(pl.col("query_id").is_in([query.id for query in queries]))
    write_judgments(Judgments(chosen), bench.folder / "judgments.qrels")
    return {"judgments": "judgments.qrels", "queries": "queries.jsonl"}


def sample_of_movies(bench, count):
    """`write_movie_queries` for evenly spaced queries."""
    queries, _ = judged_movies(bench.data)
    return write_movie_queries(bench, [queries[at * len(queries) // count] for at in range(count)])


def words(**options):
    return {"multi_match": {"query": "{{query}}", "fields": ["title^2", "text"], **options}}


def by(field, query, boost_mode, weight=1):
    function = {"field_value_factor": {"field": field, "modifier": "ln2p", "missing": 0}, "weight": weight}
    return {"function_score": {"query": query, "functions": [function], "boost_mode": boost_mode}}


MOST_WORDS = words(minimum_should_match="2<75%")
WELL_KNOWN = {"range": {"votes": {"gte": 1000, "boost": 5}}}
RESCORE = {"window_size": 50, "query": {"rescore_query": by("votes", {"match_all": {}}, "replace")}}

SHOP_REQUESTS = {
    "any word": {"query": words()},
    "2<75% of the words": {"query": MOST_WORDS},
    "that, plus 3 ln2p(popularity)": {"query": by("popularity", MOST_WORDS, "sum", 3)},
    "that, plus 3 ln2p(votes)": {"query": by("votes", MOST_WORDS, "sum", 3)},
    "that, plus 5 from 1,000 votes": {"query": {"bool": {"must": MOST_WORDS, "should": WELL_KNOWN}}},
    "all words, times ln2p(popularity)": {"query": by("popularity", words(operator="and"), "multiply")},
    "all words, times ln2p(votes)": {"query": by("votes", words(operator="and"), "multiply")},
    "any word, plus 3 ln2p(popularity)": {"query": by("popularity", words(), "sum", 3)},
    "any word, rescored by ln2p(votes)": {"query": words(), "rescore": RESCORE},
    "any word, with a min_score of 10": {"query": words(), "min_score": 10},
}
