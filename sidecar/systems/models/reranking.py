"""Scoring the documents of a query with a reranking model."""

from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import Any

from msgspec import Struct

from sidecar.model import Json, Query
from sidecar.systems.models.model import Model
from sidecar.systems.settings import Rerank
from sidecar.wording import shorten


class Candidates(Struct, frozen=True):
    """A query, and the named fields of each document to score for it."""

    query: Query
    documents: list[Json]


class Reranker:
    """The scores that one model gives to documents."""

    def __init__(self, subject: str, settings: Rerank, folder: Path) -> None:
        self._model = Model(subject, settings, folder)
        self.settings = settings

    @property
    def description(self) -> str:
        return (
            f"{self._model.description}, window {self.settings.window}, fields {list(self.settings.fields)}"
        )

    def score_all(self, all_candidates: Iterable[Candidates]) -> Iterator[tuple[list[float], float]]:
        """For each query, a score for each document and the model's milliseconds."""
        to_ask, to_read = tee(all_candidates)
        answers = self._ask(candidates for candidates in to_ask if candidates.documents)
        for candidates in to_read:
            given, took_ms = next(answers) if candidates.documents else ([], 0.0)
            yield self._checked(given, candidates), took_ms

    def _ask(self, all_candidates: Iterable[Candidates]) -> Iterator[tuple[object, float]]:
        model = self._model
        if not self.settings.url:
            return (model.call(one.query, list(one.documents)) for one in all_candidates)
        replies = model.post_all("/rerank", map(_body, all_candidates))
        return ((model.in_order(reply, "results", "relevance_score"), took_ms) for reply, took_ms in replies)

    def _checked(self, given: object, candidates: Candidates) -> list[float]:
        scores = self._model.numbers(given, "a finite number for each document", dimensions=1)
        if len(scores) != len(candidates.documents):
            hits = f"{len(candidates.documents)} hits of {shorten(candidates.query.text)!r}"
            raise self._model.fault(f"{len(scores)} scores for the {hits}")
        return list(scores.tolist())


def _body(candidates: Candidates) -> Json:
    texts = ["\n".join(filter(None, map(_text, document.values()))) for document in candidates.documents]
    return {"query": candidates.query.text, "documents": texts, "top_n": len(texts)}


def _text(value: Any) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return ", ".join(filter(None, map(_text, value)))
    return "" if value is None else str(value)
