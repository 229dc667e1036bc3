"""A system that is a Python function, such as a reranker outside the cluster."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from time import perf_counter
from typing import TypeAlias

from sidecar.errors import InputError
from sidecar.model import Marks, Query, Run
from sidecar.systems.base import Ranking, System, collect

Ranker: TypeAlias = Callable[[str], Iterable[str]]
"""From a query's text to document ids, best first."""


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
        found: object = self._ranker(query.text)
        if isinstance(found, Iterable) and not isinstance(found, str | set):
            doc_ids = list(islice(found, depth))
            if all(isinstance(doc_id, str) or hasattr(doc_id, "__index__") for doc_id in doc_ids):
                return Ranking(list(map(str, doc_ids)), (perf_counter() - started) * 1000)
        raise InputError(f"{self.name} must return a list of ids; for {query.text!r} it gave {found!r:.80}")
