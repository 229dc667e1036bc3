"""What `read` alone tells about documents: whether they exist, their text, and their tokens."""

import logging
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from sidecar.cluster.catalogue import Catalogue
from sidecar.cluster.ids import ENGINE_ID, source_values
from sidecar.cluster.indices import STRING_TYPES, Layout, describe
from sidecar.cluster.request.clauses import objects_in
from sidecar.cluster.search import Hit, Target, search_one
from sidecar.cluster.term_vectors import TermVectorClient, artificial_document
from sidecar.cluster.transport.client import path_of
from sidecar.cluster.transport.failures import NOT_ALLOWED
from sidecar.diagnosis.evidence.clauses import Lookup
from sidecar.diagnosis.evidence.words import WORD, Text, folded
from sidecar.errors import ClusterError
from sidecar.model import Json

log = logging.getLogger(__name__)

IDS_PER_GET = 500
# A word that no analyser drops.
MARKER = "sidecar"
# With nested fields, "everything" is every document that is not nested in another.
NO_FILTER = re.compile(r"\*:\*|ConstantScore\(\w*FieldExistsQuery \[field=_primary_term\]\)")


class Documents:
    """The documents of one index, read for one job. `hits` are those that `load` has found."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.hits: dict[str, Hit] = {}
        self._target = catalogue.target
        self._vectors = TermVectorClient()
        self._searched: dict[tuple[Lookup, ...], dict[str, str]] = {}
        self._texts: dict[tuple[str, tuple[str, ...]], Text] = {}
        self._has_warned = False

    def load(self, doc_ids: Iterable[str]) -> None:
        fields = [*self.catalogue.title_fields, *self._inputs]
        self.hits |= self.catalogue.find((doc_id for doc_id in doc_ids if doc_id not in self.hits), fields)

    def title(self, doc_id: str) -> str:
        return self.catalogue.title(self.hits[doc_id])

    def fields(self, lookups: Sequence[Lookup]) -> list[str]:
        """The text and keyword fields that the lookups search."""
        patterns = dict.fromkeys(pattern for lookup in lookups for pattern in lookup.fields)
        found = (name for pattern in patterns for name in self._strings if fnmatchcase(name, pattern))
        return list(dict.fromkeys(found))

    def searched(self, lookups: tuple[Lookup, ...]) -> dict[str, str]:
        """The keys of `_source` whose text the lookups search, each with a field that it fills."""
        if lookups not in self._searched:
            fields = self.fields(lookups)
            own = [(self._layout.input_of(field), field) for field in fields]
            searched = self._searched[lookups] = {}
            for key, field in [*own, *self._copied_to(fields).items()]:
                searched.setdefault(key, field)
        return self._searched[lookups]

    def text(self, doc_id: str, keys: Iterable[str]) -> Text:
        """The words that a document has under some keys of `_source`."""
        key = (doc_id, tuple(keys))
        if key not in self._texts:
            source = self.hits[doc_id].source
            self._texts[key] = Text({name: list(map(str, source_values(source, name))) for name in key[1]})
        return self._texts[key]

    def unsearched_with(self, doc_id: str, word: str, lookups: tuple[Lookup, ...]) -> list[str]:
        """The keys of `_source` under which a document has a word, and which the lookups do not search."""
        searched, plain = self.searched(lookups), folded(word)
        others = tuple(key for key in self._inputs if key not in searched)
        if plain not in self.text(doc_id, others).words:
            return []
        return [key for key in others if plain in self.text(doc_id, [key]).words]

    def tokens(self, texts: Iterable[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
        """For pairs of a field and a text, the tokens that indexing would give, if the engine tells."""
        pairs = list(dict.fromkeys(texts))
        analysed = self._analyse([({self._layout.input_of(field): text}, [field]) for field, text in pairs])
        return {
            pair: _in_order(by_field.get(pair[0], []), pair[1])
            for pair, by_field in zip(pairs, analysed, strict=True)
            if by_field is not None
        }

    def hidden_by_alias(self, doc_ids: Sequence[str]) -> set[str] | None:
        """Of ids that a search does not find, those that the index has. None if the key may not ask."""
        indices = self._layout.indices
        if not doc_ids or indices == (self._target.index,):
            return set()
        behind = Catalogue(Target(self._target.cluster, ",".join(indices)), self.catalogue.id_field)
        try:
            return set(behind.find(doc_ids))
        except ClusterError as error:
            if error.status not in NOT_ALLOWED:
                raise
        can_get = self.catalogue.id_field == ENGINE_ID and len(indices) == 1
        if can_get and self._any_hit and not self._any_hit.routing:
            return self._get(doc_ids)
        return set() if len(indices) == 1 and self._shows_everything() else None

    @cached_property
    def _layout(self) -> Layout:
        return describe(self._target)

    @cached_property
    def _strings(self) -> list[str]:
        fields = self._layout.fields.items()
        return sorted(name for name, field in fields if field.types & STRING_TYPES and name[0] != "_")

    @cached_property
    def _inputs(self) -> list[str]:
        return list(dict.fromkeys(map(self._layout.input_of, self._strings)))

    @cached_property
    def _any_hit(self) -> Hit | None:
        return next(iter(search_one(self._target, {"size": 1, "_source": False}).hits), None)

    def _copied_to(self, fields: Sequence[str]) -> dict[str, str]:
        """`copy_to` shows when a document with one key filled gives tokens in another field."""
        analysed = self._analyse([({key: MARKER}, fields) for key in self._inputs if fields])
        return {key: next(iter(found)) for key, found in zip(self._inputs, analysed, strict=False) if found}

    def _analyse(self, sources: Sequence[tuple[Json, Sequence[str]]]) -> list[dict[str, list[str]] | None]:
        if not (sources and self._any_hit):
            return [None] * len(sources)
        if ":" in self._any_hit.index:
            self._warn("term vectors cannot be read from a remote cluster; connect to that cluster itself")
            return [None] * len(sources)
        requests = [artificial_document(source, self._any_hit, fields) for source, fields in sources]
        try:
            replies = self._vectors.read(self._target, requests)
        except ClusterError as error:
            if error.status not in NOT_ALLOWED:
                raise
            replies = [error] * len(requests)
        if all(isinstance(reply, ClusterError) for reply in replies):
            self._warn(str(replies[0]))
        return [
            None
            if isinstance(reply, ClusterError)
            else {field: list(vector.terms) for field, vector in reply.by_field.items() if vector.terms}
            for reply in replies
        ]

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            log.warning("tokens are not shown, and `copy_to` is not followed: %s", cause)
        self._has_warned = True

    def _get(self, doc_ids: Sequence[str]) -> set[str]:
        """A get by id ignores the alias's filter. Only whether the document exists is read."""
        path, params = path_of(self._target.index, "_mget"), {"_source": "false", "realtime": "false"}
        found = set()
        for start in range(0, len(doc_ids), IDS_PER_GET):
            body = {"ids": doc_ids[start : start + IDS_PER_GET]}
            for document in self._target.cluster.request("POST", path, body, params)["docs"]:
                if "error" in document:
                    raise ClusterError(f"looking up documents in {self._target.index!r}: {document['error']}")
                if document["found"]:
                    found.add(document["_id"])
        return found

    def _shows_everything(self) -> bool:
        """The explanation of a search for everything names the alias's filter, if it has one."""
        body = {"size": 1, "_source": False, "explain": True}
        reply = self._target.cluster.request("POST", path_of(self._target.index, "_search"), body)
        explanations = (part for key, part in objects_in(reply) if key == "_explanation")
        return any(NO_FILTER.fullmatch(part["description"]) for part in explanations)


def _in_order(tokens: list[str], text: str) -> list[str]:
    """Term vectors are alphabetical. A stem begins as its word does, which shows where it stood."""
    plain = " ".join(map(folded, WORD.findall(text)))

    def place(token: str) -> tuple[int, int]:
        beginnings = (folded(token)[:length] for length in range(len(token), 0, -1))
        found = (at for beginning in beginnings if (at := f" {plain}".find(f" {beginning}")) >= 0)
        return next(found, len(plain)), len(token)

    return sorted(tokens, key=place)
