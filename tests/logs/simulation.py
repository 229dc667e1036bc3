"""Simulated users, whose true preferences are known."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from sidecar.evaluation.scores import score_runs
from sidecar.logs.reading.options import LogOptions
from sidecar.logs.reading.reader import LogReader
from sidecar.model import Judgments, Run

PAGE = 10
CANDIDATES = 50
START_MS = 1_767_225_600_000
QUALITIES = (0.0, 0.2, 0.4, 0.7, 1.2)


def position_based(attractiveness, random):
    """Looks at rank r with a chance of 1/r, whatever is above it."""
    return random.random(attractiveness.shape) < attractiveness / np.arange(1, PAGE + 1)


def cascade(attractiveness, random):
    """Reads down the page and stops at the first click."""
    attracted = random.random(attractiveness.shape) < attractiveness
    return attracted & (attracted.cumsum(axis=1) == 1)


USERS = {"position-based": position_based, "cascade": cascade}


@dataclass
class World:
    """For each query, candidate documents and their true grades from 0 to 4."""

    queries: np.ndarray
    docs: np.ndarray
    grades: np.ndarray

    @classmethod
    def invented(cls, queries, seed=0):
        grades = np.random.default_rng(seed).choice(5, (queries, CANDIDATES), p=[0.8, 0.05, 0.05, 0.05, 0.05])
        docs = np.char.add("d", np.arange(grades.size).astype(str)).reshape(grades.shape)
        return cls(np.char.add("query ", np.arange(queries).astype(str)), docs, grades)

    @classmethod
    def of(cls, judgments, seed=0):
        """Each query's judged documents, among others of the collection that count as not relevant."""
        random = np.random.default_rng(seed)
        everything = judgments.grades["doc_id"].unique().sort().to_numpy()
        queries, docs, grades = [], [], []
        for query, ids, known in (
            judgments.grades.group_by("query_id", maintain_order=True).agg("doc_id", "grade").iter_rows()
        ):
            true = dict.fromkeys(random.choice(everything, CANDIDATES, replace=False), 0)
            true = dict(zip(ids, known, strict=True)) | {doc: 0 for doc in true if doc not in ids}
            queries.append(query)
            docs.append(list(true)[:CANDIDATES])
            grades.append(list(true.values())[:CANDIDATES])
        return cls(np.array(queries), np.array(docs), np.array(grades))

    @property
    def truth(self):
        columns = np.repeat(self.queries, CANDIDATES), self.docs.ravel(), self.grades.ravel().astype(float)
        return Judgments(pl.DataFrame(dict(zip(["query_id", "doc_id", "grade"], columns, strict=True))))

    def scores(self, quality, random):
        return quality * self.grades + random.normal(size=self.grades.shape)

    def system(self, quality, random):
        ranked = np.take_along_axis(self.docs, np.argsort(-self.scores(quality, random))[:, :PAGE], axis=1)
        return Run.from_dict(
            f"quality {quality}", dict(zip(self.queries.tolist(), ranked.tolist(), strict=True))
        )

    def log(self, user, searches, *, shuffle=0.3, skew=0.0, seed=0):
        """One row a shown result, from a middling ranker whose scores vary by `shuffle` between searches."""
        random = np.random.default_rng(seed)
        popularity = np.arange(1, len(self.queries) + 1) ** -float(skew)
        asked = random.choice(len(self.queries), searches, p=popularity / popularity.sum())
        scores = self.scores(0.4, random).astype(np.float32)[asked]
        scores += shuffle * random.standard_normal(scores.shape, np.float32)
        shown = (asked[:, None] * CANDIDATES + np.argsort(-scores)[:, :PAGE]).ravel()
        clicked = user(0.05 + 0.2 * self.grades.ravel()[shown].reshape(-1, PAGE), random)
        search = pl.int_range(searches * PAGE) // PAGE
        return pl.select(
            session_id=pl.format("session-{}", search),
            query=pl.Series(self.queries).gather(np.repeat(asked, PAGE)),
            doc_id=pl.Series(self.docs.ravel()).gather(shown),
            position=pl.int_range(searches * PAGE) % PAGE + 1,
            clicked=pl.Series(clicked.ravel()).cast(pl.Int8),
            timestamp=(START_MS + search * (30 * 86_400_000 // searches)).cast(pl.Datetime("ms")),
        )


def log_of(table):
    reader = LogReader(LogOptions())
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.parquet")
        table.write_parquet(path)
        reader.add_file(path)
    return reader.finish().with_clean_queries()


def agreement(world, table, judgments):
    """Spearman's correlation with the true grades, on judged pairs: of grades, and of click-through."""
    rates = table.group_by(pl.col("query").alias("query_id"), "doc_id").agg(rate=pl.col("clicked").mean())
    pairs = judgments.grades.join(rates, on=["query_id", "doc_id"]).join(
        world.truth.grades, on=["query_id", "doc_id"], suffix="_true"
    )
    return pairs.select(pl.corr(name, "grade_true", method="spearman") for name in ("grade", "rate")).row(0)


def order_of_systems(world, judgments, seed=1):
    """The systems of each of QUALITIES, from worst to best by nDCG@10."""
    random = np.random.default_rng(seed)
    runs = [world.system(quality, random) for quality in QUALITIES]
    systems = score_runs(runs, judgments, ["nDCG@10"]).systems
    return sorted(systems, key=lambda name: systems[name].mean["nDCG@10"])


def page(session, query, docs, clicks="", **others):
    """The rows of one search. Documents are single letters."""
    return [
        {
            "session_id": str(session),
            "query": query,
            "doc_id": doc,
            "position": position,
            "clicked": int(doc in clicks),
        }
        | others
        for position, doc in enumerate(docs, 1)
    ] or [{"session_id": str(session), "query": query} | others]


def table_of(*pages):
    return pl.DataFrame([row for rows in pages for row in rows], infer_schema_length=None)


def pages_in(log):
    """Each search as its query and its results, with clicked ones in capitals, in a fixed order."""
    shown = [""] * log.searches.height
    for search, doc, clicked in log.results.select("search", "doc_id", "clicked").iter_rows():
        shown[search] += doc.upper() if clicked else doc
    return sorted(zip(log.searches["query"], shown, strict=True))
