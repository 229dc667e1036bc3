"""A system that is a Python function, such as a reranker outside the cluster."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from time import perf_counter
from typing import TypeAlias

from sidecar.errors import InputError
from sidecar.model import Marks, Query, Run
from sidecar.systems.base import Ranking, System, collect

Ranker: TypeAlias = Callable[[str], Iterable[str] | Mapping[str, float]]
"""From a query's text to document ids, best first, or to a score for each."""


class FunctionSystem(System):
    def __init__(self, name: str, ranker: Ranker) -> None:
        self.name = name
        self._ranker = ranker

    def run(
        self, queries: Sequence[Query], depth: int, marks: Marks | None = None, *, count_hits: bool = False
    ) -> Run:
        rankings = (self._rank(query, depth) for query in queries)
        return Run(self.name, collect(self.name, queries, rankings), depth)

    def _rank(self, query: Query, depth: int) -> Ranking:
        started = perf_counter()
        doc_ids = ranked_ids(self._ranker(query.text), f"the ranking of {self.name} for {query.text!r}")
        return Ranking(doc_ids[:depth], (perf_counter() - started) * 1000)


def ranked_ids(hits: object, subject: str) -> list[str]:
    """Scores are ordered as trec_eval orders them, so that published figures reproduce."""
    if isinstance(hits, Mapping):
        hits = sorted(sorted(hits, key=str, reverse=True), key=hits.__getitem__, reverse=True)
    if isinstance(hits, Iterable) and not isinstance(hits, str | set):
        hits = list(hits)
        if all(issubclass(kind, str | Integral) for kind in set(map(type, hits))):
            return list(map(str, hits))
    raise InputError(f"{subject} must be a list of ids or a dict of scores, not {hits!r:.80}")
