"""Filling the parameters of a template with vectors of the query's text."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from http import HTTPStatus
from itertools import islice

from sidecar.cluster.transport.client import Cluster
from sidecar.errors import ClusterError, InputError, SettingsError
from sidecar.model import Floats, Json, Query
from sidecar.systems.models.cache import EmbeddingCache
from sidecar.systems.models.model import Folders, Model
from sidecar.systems.settings import Embed, SystemSettings
from sidecar.systems.templates.template import Requests, names_in

log = logging.getLogger(__name__)

# The most that Hugging Face's embedding server takes by default.
TEXTS_PER_BATCH = 32
QUERIES_PER_STEP = 1_000
TO_JSON = re.compile(r"\{\{#toJson\}\}\s*([\w-]+)", re.IGNORECASE)
BAD_VECTOR = re.compile(r"dimension|magnitude|unit-length|zero vector|element_type")
"""The engines' words for a query vector that does not fit its field."""


class EmbeddedQuery(Query, frozen=True):
    """A query whose params already have the system's vectors."""


class Embedder:
    """The vectors that one model gives for texts."""

    def __init__(self, subject: str, settings: Embed, folders: Folders) -> None:
        self._model = Model(subject, settings, folders.settings)
        self._settings = settings
        self._history = folders.history
        self._dimension: int | None = None

    @property
    def description(self) -> str:
        prefix = self._settings.prefix
        return self._model.description + (f", prefix {prefix!r}" if prefix else "")

    def vectors(self, texts: Iterable[str]) -> dict[str, Floats]:
        """A vector for each text. The model is asked only for those that are not cached."""
        wanted = list(dict.fromkeys(texts))
        _check_unicode(wanted)
        found = self._cache.get(wanted) if self._cache else {}
        for vector in found.values():
            self._check_dimension(len(vector))
        missing = [text for text in wanted if text not in found]
        batches = [missing[at : at + TEXTS_PER_BATCH] for at in range(0, len(missing), TEXTS_PER_BATCH)]
        for batch, (given, _) in zip(batches, self._ask(batches), strict=True):
            made = dict(zip(batch, self._checked(given, len(batch)), strict=True))
            if self._cache:
                self._cache.put(made)
            found |= made
        return found

    def time(self, text: str) -> float:
        """The milliseconds that the model takes for one text, with no cache."""
        [(given, took_ms)] = self._ask([[text]])
        self._checked(given, 1)
        return took_ms

    def forget(self) -> None:
        """Drop what the model has given, so that a wrong vector does not outlast its cause."""
        self._dimension = None
        if self._cache:
            self._cache.clear()

    @cached_property
    def _cache(self) -> EmbeddingCache | None:
        """None for a program's function without a `model`: its name does not tell it from another."""
        settings = self._settings
        if callable(settings.function) and not settings.model:
            return None
        return EmbeddingCache(self._history, repr((self.description, settings.url, settings.headers)))

    def _ask(self, batches: Iterable[list[str]]) -> Iterator[tuple[object, float]]:
        model = self._model
        inputs = ([self._settings.prefix + text for text in batch] for batch in batches)
        if not self._settings.url:
            return map(model.call, inputs)
        replies = model.post_all("/embeddings", ({"input": texts} for texts in inputs))
        return ((model.in_order(reply, "data", "embedding"), took_ms) for reply, took_ms in replies)

    def _checked(self, given: object, texts: int) -> Floats:
        vectors = self._model.numbers(given, "vectors of finite numbers, all of one dimension", dimensions=2)
        if len(vectors) != texts:
            raise self._model.fault(f"{len(vectors)} vectors for {texts} texts")
        if not vectors.size:
            raise self._model.fault("empty vectors")
        self._check_dimension(vectors.shape[1])
        return vectors

    def _check_dimension(self, dimension: int) -> None:
        before = self._dimension = self._dimension or dimension
        if dimension != before:
            self.forget()
            raise self._model.fault(f"vectors of {dimension} dimensions, after vectors of {before}")


class EmbeddedRequests(Requests):
    """The requests of a system, with the parameters of its `embed` table filled."""

    def __init__(self, name: str, system: SystemSettings, cluster: Cluster, folders: Folders) -> None:
        super().__init__(name, system, cluster)
        self._declared = {
            param: Embedder(f"{name}: embed.{param}", embed, folders) for param, embed in system.embed.items()
        }

    @cached_property
    def embedders(self) -> dict[str, Embedder]:
        """By parameter. One that the template does not use, as may happen with `extends`, is left out."""
        if not self._declared or self.template is None:
            return self._declared
        source = self.template.source
        unused = self._declared.keys() - names_in(source)
        for param in sorted(unused):
            others = set(TO_JSON.findall(source)) - self._declared.keys()
            problem = f"{self.name}: the template never uses embed.{param}"
            if meant := get_close_matches(param, others, n=1):
                raise SettingsError(f"{problem}; did you mean embed.{meant[0]}?")
            log.warning("%s; write {{#toJson}}%s{{/toJson}} where the vector belongs", problem, param)
        return {param: embedder for param, embedder in self._declared.items() if param not in unused}

    def render(self, queries: Iterable[Query]) -> Iterator[Json]:
        return super().render(self.embedded(queries))

    def embedded(self, queries: Iterable[Query]) -> Iterator[Query]:
        """The queries with their vectors, which win over params of the same name."""
        remaining = iter(queries)
        if not self.embedders:
            yield from remaining
        while step := list(islice(remaining, QUERIES_PER_STEP)):
            texts = [query.text for query in step if not isinstance(query, EmbeddedQuery)]
            vectors = {param: one.vectors(texts) for param, one in self.embedders.items() if texts}
            for query in step:
                yield query if isinstance(query, EmbeddedQuery) else _with_vectors(query, vectors)

    @contextmanager
    def forgetting_bad_vectors(self) -> Iterator[None]:
        """Only the engine knows which vectors fit its field. If it refuses one in the block, none is kept."""
        try:
            yield
        except ClusterError as error:
            is_about_a_vector = error.status == HTTPStatus.BAD_REQUEST and BAD_VECTOR.search(str(error))
            if not (self.embedders and is_about_a_vector):
                raise
            for embedder in self.embedders.values():
                embedder.forget()
            raise SettingsError(
                f"{error}; `embed` must name the model that made the index's vectors"
            ) from None


def _with_vectors(query: Query, vectors: dict[str, dict[str, Floats]]) -> EmbeddedQuery:
    filled = {param: by_text[query.text].tolist() for param, by_text in vectors.items()}
    return EmbeddedQuery(query.id, query.text, query.params | filled, query.tags, query.weight)


def _check_unicode(texts: Sequence[str]) -> None:
    try:
        "".join(texts).encode()
    except UnicodeError:
        raise InputError("the query is not valid Unicode; check the terminal's encoding") from None
