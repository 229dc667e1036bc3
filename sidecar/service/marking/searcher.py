"""Searching while a person marks results: any system, with any source of feedback, and what that moved."""

from collections.abc import Iterable, Mapping, Sequence
from threading import Lock
from typing import Literal, TypeAlias

from cachetools import TTLCache, cached
from msgspec import Struct
from msgspec.structs import replace

from sidecar.cluster.catalogue import first_text
from sidecar.cluster.transport.failures import TransientError
from sidecar.diagnosis.story import Story, tell_story
from sidecar.errors import InputError, SidecarError
from sidecar.experiments.diagnose import diagnose_query
from sidecar.experiments.search import search_system
from sidecar.feedback.settings import Feedback
from sidecar.judgments.marks import index_of
from sidecar.logs.implicit import marks_from_log
from sidecar.model import Json, Judgments, Mark, Marks, Query, Term
from sidecar.project.project import Inputs, Project
from sidecar.service.grades import Grades
from sidecar.spelling import normalise
from sidecar.systems.base import System
from sidecar.wording import shorten

FeedbackSource: TypeAlias = Literal["none", "top", "marks"]

DEPTH_BEFORE = 100
LONGEST_SNIPPET = 280
LOG_LIFETIME_SECONDS = 3600


class SystemInfo(Struct, frozen=True):
    """A configured system. Its marks belong to `index`."""

    name: str
    feedback: FeedbackSource
    takes_feedback: bool
    index: str


class ShownHit(Struct, frozen=True):
    """A result. `rank_before` is its rank without feedback, or None beyond the first 100."""

    rank: int
    id: str
    title: str
    snippet: str
    rank_before: int | None
    grade: float | None


class ShownMark(Mark, frozen=True):
    title: str


class IdealHit(Struct, frozen=True):
    """A document of the best ranking that the judgments allow."""

    id: str
    title: str
    grade: float


class MarkedSearch(Struct, frozen=True):
    """One search. `marks` are all that are known for the query, whether or not `feedback` is "marks".

    `total` counts the matches without feedback. `params` are those of the known query that was sent.
    `notes` say what was asked for and could not be done.
    """

    query: str
    system: str
    feedback: FeedbackSource
    hits: list[ShownHit]
    added_terms: list[Term]
    marks: list[ShownMark]
    took_ms: float
    total: int | None
    params: Json
    ideal: list[IdealHit]
    notes: list[str]


class Searcher:
    """Searches for the page."""

    def __init__(self, project: Project, grades: Grades) -> None:
        self._project = project
        self._grades = grades
        self._logged = cached(TTLCache(1, LOG_LIFETIME_SECONDS), lock=Lock())(self._read_logged_marks)

    def systems(self) -> list[SystemInfo]:
        return [
            SystemInfo(name, _source(own.feedback), not own.endpoint, index_of(name, own))
            for name, own in self._project.settings.systems.items()
        ]

    def system(self, name: str | None) -> System:
        """No name means the first system."""
        return self._project.system(name or self._project.default_systems(with_marks=True)[0])

    def logged_marks(self, text: str) -> Sequence[Mark]:
        """The clicks and skips of the interaction log."""
        return self._logged().get(normalise(text), ())

    def search(
        self,
        text: str,
        system: System,
        source: FeedbackSource | None,
        marks: Sequence[Mark],
        size: int,
        *,
        count: bool,
        judged: bool,
    ) -> MarkedSearch:
        """No source of feedback means the system's own. With `judged`, a known query brings its grades."""
        source = source or _source(system.feedback)
        marks = Mark.assemble(marks)
        query, notes = Query(text, text), []
        grades: dict[str, float] = {}
        if judged:
            try:
                query, grades = self._judged(text)
            except InputError as error:
                notes.append(f"no grades are shown: {error}")

        plain = system.with_feedback(None)
        chosen = system.with_feedback(self._feedback(system.name, source))
        if source == "none" or (source == "marks" and not marks):
            chosen = plain
        try:
            found = search_system(chosen, query, marks, size)
        except SidecarError as error:
            if chosen is plain or isinstance(error, TransientError):
                raise
            notes.append(f"these results are without feedback: {error}")
            chosen, source = plain, "none"
            found = search_system(plain, query, marks, size)

        shown = before = [hit.id for hit in found.hits]
        total = None
        if chosen is not plain or count:
            [row] = plain.run([query], DEPTH_BEFORE, count_hits=count).rankings.to_dicts()
            before = shown if chosen is plain else row["doc_ids"]
            total = row.get("total_hits") if count else None
        ranks = {doc_id: rank for rank, doc_id in enumerate(before, 1)}
        snippets = self._snippets(system, shown)
        ideal = _ideal(grades, shown)[:size]
        titles = system.titles([*(mark.doc_id for mark in marks), *ideal]) or {}
        return MarkedSearch(
            query=text,
            system=system.name,
            feedback=source,
            hits=[
                ShownHit(
                    hit.rank,
                    hit.id,
                    hit.title,
                    snippets.get(hit.id, ""),
                    ranks.get(hit.id),
                    grades.get(hit.id),
                )
                for hit in found.hits
            ],
            added_terms=found.added_terms,
            marks=[ShownMark(mark.doc_id, mark.grade, titles.get(mark.doc_id, "")) for mark in marks],
            took_ms=found.took_ms,
            total=total,
            params=query.params,
            ideal=[IdealHit(doc_id, titles.get(doc_id, ""), grades[doc_id]) for doc_id in ideal],
            notes=notes,
        )

    def story(self, text: str, system: System) -> Story:
        """What the system does with the query when there are no marks."""
        if system.uses_marks:
            system = system.with_feedback(None)
        query, grades = self._judged(text)
        if not grades:
            return tell_story(system, query, {})
        # All grades go in, since the lowest relevant grade depends on their scale.
        judgments = Judgments(self._grades.store.over(self._grades.in_files).grades)
        project = self._project.overridden(
            {}, Inputs(judgments=judgments, queries=(query,), systems=[system])
        )
        return diagnose_query(project, system.name, text).story

    def _judged(self, text: str) -> tuple[Query, dict[str, float]]:
        """The text as it was typed, with the parameters and the grades of the query that has it."""
        known = self._grades.known_query(text)
        if known is None:
            return Query(text, text), {}
        return replace(known, text=text), self._grades.of_query(known.id)

    def _feedback(self, name: str, source: FeedbackSource) -> Feedback | None:
        """As the system or another on its index has it; else the default method, on the fields they name."""
        if source == "none":
            return None
        own, systems = self._project.system_settings(name), self._project.settings.systems.values()
        peers = [own, *(other for other in systems if other.index == own.index)]
        known = [peer.feedback for peer in peers if peer.feedback]
        default = Feedback(source=source, fields=known[0].fields if known else ())
        return next((feedback for feedback in known if feedback.source == source), default)

    def _snippets(self, system: System, doc_ids: Iterable[str]) -> dict[str, str]:
        fields = self._project.settings.service.snippet_fields
        found = system.catalogue.find(doc_ids, fields) if system.catalogue else {}
        starts = {doc_id: first_text(hit, fields)[: 2 * LONGEST_SNIPPET] for doc_id, hit in found.items()}
        return {doc_id: shorten(" ".join(text.split()), LONGEST_SNIPPET) for doc_id, text in starts.items()}

    def _read_logged_marks(self) -> Marks:
        return marks_from_log(self._project.read_log()) if self._project.has_log else {}


def _source(feedback: Feedback | None) -> FeedbackSource:
    return feedback.source if feedback else "none"


def _ideal(grades: Mapping[str, float], shown: Sequence[str]) -> list[str]:
    """The documents with a grade above 0, the best first. Equal grades keep the order of the real ranking."""
    ranks = {doc_id: rank for rank, doc_id in enumerate(shown)}
    relevant = [doc_id for doc_id, grade in grades.items() if grade > 0]
    return sorted(relevant, key=lambda doc_id: (-grades[doc_id], ranks.get(doc_id, len(ranks))))
