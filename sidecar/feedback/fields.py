"""The fields that feedback reads, and what their vectors turn out to need."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sidecar.cluster.ids import source_values
from sidecar.cluster.indices import STRING_TYPES, TEXT_TYPES, Field, describe, semantic_fields
from sidecar.cluster.request.clauses import objects_in
from sidecar.cluster.request.fields import lineage
from sidecar.cluster.search import Target
from sidecar.cluster.term_vectors import FieldVector, TermVectorClient
from sidecar.cluster.transport.client import path_of
from sidecar.errors import SettingsError
from sidecar.feedback.cache import BYTES_PER_ENTRY, VectorCache
from sidecar.model import Json
from sidecar.wording import suggest

FieldVectors = dict[str, FieldVector]

USUAL_SHARE = 0.9
BEYOND_CHANCE = 0.002
PROBE = "relevance-sidecar"
PROFILED_FIELD = re.compile(rf"([^\s(+]+):{PROBE}")


class FeedbackFields:
    """The fields of an index that feedback takes terms from, and how their vectors must be read.

    A field that has no terms is refused if the user named it, and otherwise passed over: it stays in `names`,
    and leaves `usable`. Some engines give no vector for a `copy_to` target unless they are sent the source,
    and a source may lack a field whose vectors are stored. So documents are requested both by id and by
    source until every field has shown which way it needs.
    """

    def __init__(self, target: Target, patterns: Sequence[str], *, are_named: bool) -> None:
        self._index, self._are_named = target.index, are_named
        self._layout = describe(target, {part for name in patterns for part in lineage(name)})
        matches = {pattern: _matching(pattern, self._layout.fields) for pattern in patterns}
        self.names = tuple(dict.fromkeys(name for names in matches.values() for name in names))
        unusable = [pattern for pattern, names in matches.items() if not names]
        if unusable and (are_named or not self.names):
            raise _unusable(target, unusable[0], self._layout.fields)
        self.client = TermVectorClient()
        self.needs_id = self.needs_source = False
        # For each usable field, the one that has its terms. They differ for an alias.
        self.targets = {name: name for name in self.names}
        self._inputs = {name: self._layout.input_of(name) for name in self.names}
        self._unseen = frozenset(self.names)
        self._probed: set[str] = set()
        self._has_seen_any = False
        self._misses: Counter[str] = Counter()
        self._sizes: dict[str, int] = {}

    @property
    def usable(self) -> tuple[str, ...]:
        return tuple(self.targets)

    @property
    def is_learning(self) -> bool:
        return bool(self._unseen)

    @property
    def for_queries(self) -> list[tuple[str, str]]:
        """The fields that analyse a query, each with the key that a document fills it through."""
        targets = self.targets
        analysed = [name for name in targets if self._layout.fields[name].types & TEXT_TYPES] or targets
        return [(targets[name], self._inputs[name]) for name in analysed]

    def resolve_aliases(self, target: Target) -> None:
        """`_field_caps` does not show an alias. A profile names the field that a query really searches."""
        targets = self.targets
        for name in self.usable:
            probe = {"size": 0, "query": {"term": {name: PROBE}}, "profile": True}
            profile = target.cluster.request("POST", path_of(target.index, "_search"), probe)
            descriptions = " ".join(part.get("description", "") for _, part in objects_in(profile))
            found = PROFILED_FIELD.search(descriptions)
            real = found[1] if found else name
            if real in targets.values() and real != targets[name]:
                targets = {other: field for other, field in targets.items() if other != name}
            elif real != name:
                self._inputs[name] = describe(target, lineage(real)).input_of(real)
                targets = targets | {name: real}
        self.targets = targets
        self._unseen &= targets.keys()

    def pass_over_semantic(self, target: Target, names: Sequence[str]) -> None:
        new = [name for name in names if name not in self._probed]
        for name in semantic_fields(target, new):
            self._pass_over(name, "it is a semantic_text field; name a text field under `feedback.fields`")
        self._probed.update(new)

    def learn(
        self,
        target: Target,
        queries: list[FieldVectors],
        documents: list[tuple[Json, FieldVectors, FieldVectors]],
    ) -> None:
        """Note what each field needs. A document is its source, its vectors by id and those by source."""
        seen: set[str] = set()
        for source, by_id, by_source in documents:
            self.needs_source |= bool(by_source.keys() - by_id.keys())
            self.needs_id |= _has_more_terms(by_id, by_source)
            seen.update(by_id, by_source)
            targets = self.targets.items()
            self._misses.update(name for name, real in targets if not source_values(source, real))
        for vectors in (*queries, *(by_id for _, by_id, _ in documents)):
            for name, vector in vectors.items():
                self._sizes[name] = max(self._sizes.get(name, 0), vector.field_statistics.doc_count)
        self._has_seen_any |= bool(seen)
        self.pass_over_semantic(target, sorted(self._unseen - seen - self._sizes.keys()))

        empty = {name for name, size in self._sizes.items() if not size}
        if not self._has_seen_any and empty >= set(self.targets):
            raise _no_vectors(
                self._index, self.usable[0], "no document has any text in it; name other fields"
            )
        sources = [source for source, _, _ in documents]
        has_no_source = bool(sources) and not any(sources) and not self._has_seen_any
        for name in sorted(self._unseen - seen - empty):
            if has_no_source or self._is_missed_beyond_chance(name):
                self._pass_over(name, "the hits lack it, or it is not kept in _source; store its vectors")
        self._unseen -= seen | empty

    def _pass_over(self, name: str, reason: str) -> None:
        others = {other: field for other, field in self.targets.items() if other != name}
        if self._are_named or not others:
            raise _no_vectors(self._index, name, reason)
        self.targets = others
        self._unseen -= {name}

    def _is_missed_beyond_chance(self, name: str) -> bool:
        """Whether too many hits have lacked the field. A rare field may be absent from all of a query's."""
        share = self._sizes.get(name, 0) / max([1, *self._sizes.values()])
        return (1 - USUAL_SHARE * share) ** self._misses[name] < BEYOND_CHANCE


def feedback_fields(
    target: Target, patterns: tuple[str, ...], cache: VectorCache, *, are_named: bool
) -> FeedbackFields:
    """The fields that match `patterns`, with all that earlier searches have shown about them."""
    key = (target.index, patterns, are_named)
    fields: FeedbackFields | None = cache.get(key)
    if fields is None:
        fields = FeedbackFields(target, patterns, are_named=are_named)
        cache.put(key, fields, BYTES_PER_ENTRY)
    return fields


def _has_more_terms(these: FieldVectors, those: FieldVectors) -> bool:
    return any(name not in those or vector.terms.keys() - those[name].terms for name, vector in these.items())


def _no_vectors(index: str, name: str, reason: str) -> SettingsError:
    return SettingsError(f"the feedback field {name!r} of {index!r} has no term vectors: {reason}")


def _matching(pattern: str, known: dict[str, Field]) -> list[str]:
    types = TEXT_TYPES if "*" in pattern else STRING_TYPES
    return sorted(name for name in known if fnmatchcase(name, pattern) and _is_usable(name, known, types))


def _unusable(target: Target, pattern: str, known: dict[str, Field]) -> SettingsError:
    if any(fnmatchcase(name, pattern) for name in known):
        return _no_vectors(target.index, pattern, "name an indexed text or keyword field that is not nested")
    fields = describe(target).fields
    hint = suggest(pattern, [name for name in fields if _is_usable(name, fields, STRING_TYPES)])
    return SettingsError(f"index {target.index!r} has no feedback field {pattern!r}; {hint}")


def _is_usable(name: str, known: dict[str, Field], types: frozenset[str]) -> bool:
    is_nested = any("nested" in known[part].types for part in lineage(name) if part in known)
    return known[name].searchable and known[name].types <= types and not is_nested
