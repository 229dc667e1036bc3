"""The result of `diagnose`, for many queries and for one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from sidecar.diagnosis.causes import Finding
from sidecar.diagnosis.evidence.clauses import one_line
from sidecar.diagnosis.story import Story
from sidecar.diagnosis.suggestions import Suggestion
from sidecar.diagnosis.summary import CauseSummary, Example
from sidecar.evaluation.scores import Evaluation
from sidecar.evaluation.summary import summarise_runs
from sidecar.model import TOP, Json
from sidecar.reports.blocks import JSON_FORMAT, Block, Line, Report, Table, cell
from sidecar.reports.origin import Origin
from sidecar.reports.reasons import document_name, query_name
from sidecar.wording import counted

MOST_SUGGESTIONS = 10
MOST_ON_A_PAGE = 2_000
LONGEST_QUERY = 60


@dataclass(frozen=True)
class DiagnosisReport(Report):
    """Why relevant documents miss the first page. `texts` has the queries that were run, by id."""

    system: str
    metric: str
    score: float
    is_weighted: bool
    judged_queries: int
    texts: Mapping[str, str]
    relevant: int
    causes: Sequence[CauseSummary]
    findings: Sequence[Finding]
    suggestions: Sequence[Suggestion]
    titles: Mapping[str, str]
    evaluation: Evaluation
    origin: Origin

    @property
    def sentence(self) -> str:
        if not self.findings:
            return f"{self.system}: no relevant document misses the first page."
        queries = len({finding.query_id for finding in self.findings})
        return (
            f"{self.system}: {len(self.findings):,} of {counted(self.relevant, 'relevant document')} miss "
            f"the first page, in {queries:,} of {counted(len(self.texts))}."
        )

    def blocks(self) -> Iterator[Block]:
        yield Line(self.sentence)
        yield from self._sampling()
        yield from self._overview()

    def json(self) -> Json:
        return {
            "format": JSON_FORMAT,
            "system": self.system,
            "metric": self.metric,
            "score": self.score,
            "weighted": self.is_weighted,
            "queries": len(self.texts),
            "judged_queries": self.judged_queries,
            "sampled": len(self.texts) < self.judged_queries,
            "relevant_documents": self.relevant,
            "causes": self.causes,
            "suggestions": self.suggestions,
            "documents": self.findings,
        }

    def html(self) -> str:
        from sidecar.reports.html.page import ReportPage
        from sidecar.reports.html.panel import MissingDocument, Panel

        missing = defaultdict(list)
        for one in self.findings:
            missing[one.query_id].append(MissingDocument(one.doc_id, one.cause, one.detail))
        [run] = summarise_runs(self.evaluation).values()
        largest = [f"The largest cause is {one.cause}. {one.remedy}" for one in self.causes[:1]]
        page = ReportPage(
            kind="Diagnosis",
            headline=self.sentence,
            findings=largest,
            origin=self.origin,
            systems=[self.system],
            panels=[Panel(self.system, run, None, missing=missing)],
            overview=list(self._overview()),
            blocks=[*self._sampling(), *self._in_full()],
            evaluation=self.evaluation,
            queries=self.evaluation.queries,
            titles=self.titles,
        )
        return page.draw()

    def _sampling(self) -> Iterator[Line]:
        if len(self.texts) < self.judged_queries:
            sample = f"{len(self.texts):,} of the {self.judged_queries:,} judged queries"
            fix = "For more, raise --max-queries, or max_queries in Python."
            yield Line(f"This is a sample of {sample}. {fix}", "warning")

    def _overview(self) -> Iterator[Block]:
        if not self.causes:
            return
        rows = [
            [one.cause, f"{one.documents:,}", f"{one.queries:,}", f"{one.at_stake:.4f}"]
            for one in self.causes
        ]
        yield Table("", ["Cause", "Documents", "Queries", f"{self.metric} at stake"], rows)
        weighted = ", weighted by query frequency" if self.is_weighted else ""
        yield Line(
            f"{self.metric} is {self.score:.4f}{weighted}. "
            "At stake is what it would gain if these documents were ranked by their grades.",
            "quiet",
        )
        for summary in self.causes:
            rows = [row for example in summary.examples for row in self._example(example)]
            yield Table(
                f"{summary.cause}: {summary.remedy}", ["Query", "Document", "Evidence"], rows, labels=3
            )
            if summary.patterns:
                patterns = "; ".join(f"{pattern} ({count:,})" for pattern, count in summary.patterns.items())
                yield Line(f"Most often, the document: {patterns}.")
        if self.suggestions:
            yield self._suggestions(MOST_SUGGESTIONS)

    def _suggestions(self, most: int) -> Table:
        shown = self.suggestions[:most]
        rows = [[one.word, one.also, one.kind, f"{one.queries:,}", f"{one.documents:,}"] for one in shown]
        count = f"{len(shown):,} of {len(self.suggestions):,}"
        title = f"Suggestions: {count}. `sidecar diagnose --synonyms FILE` writes them all"
        return Table(title, ["For", "Also search", "Kind", "Queries", "Documents"], rows, labels=3)

    def _in_full(self) -> Iterator[Table]:
        """The long lists, which only a page has room for."""
        if len(self.suggestions) > MOST_SUGGESTIONS:
            yield self._suggestions(MOST_ON_A_PAGE)
        rows = [
            [self._query(one.query_id), document_name(one.doc_id, self.titles), one.cause, one.detail]
            for one in self.findings[:MOST_ON_A_PAGE]
        ]
        title = "Each document" if len(rows) == len(self.findings) else f"The first {len(rows):,} documents"
        if rows:
            yield Table(title, ["Query", "Document", "Cause", "Evidence"], rows, labels=4)

    def _example(self, example: Example) -> Iterator[list[str]]:
        yield [self._query(example.query_id), document_name(example.doc_id, self.titles), example.detail]
        if winner := example.winner:
            if winner.outranked_explanation:
                yield ["", "", winner.outranked_explanation]
            name = document_name(winner.doc_id, self.titles)
            yield ["", name, f"wins, at rank {winner.rank}; {winner.explanation}"]

    def _query(self, query_id: str) -> str:
        return query_name(query_id, self.texts[query_id], LONGEST_QUERY)


@dataclass(frozen=True)
class StoryReport(Report):
    """The story of one query. Without `is_judged`, nothing is said about grades and missing documents."""

    story: Story
    is_judged: bool
    origin: Origin

    def blocks(self) -> Iterator[Block]:
        story = self.story
        if story.request is not None:
            yield Line(f"Request: {one_line(story.request)}")
        for field, tokens in story.tokens.items():
            yield Line(f"Tokens in {field}: [{' '.join(tokens)}]")
        yield from (Line(note, "warning") for note in story.notes)
        yield self._results()
        if story.documents:
            rows = [row for finding in story.documents for row in self._missing(finding)]
            columns = ["Document", "Grade", "Cause", "Evidence"]
            yield Table(f"Relevant, and not in the first {TOP}", columns, rows, labels=4)
            yield from (Line(f"{cause}: {remedy}") for cause, remedy in story.remedies.items())
        elif self.is_judged:
            yield Line("No relevant document misses the first page.", "good")

    def json(self) -> Json:
        return {"format": JSON_FORMAT, **msgspec.structs.asdict(self.story)}

    def html(self) -> str:
        from sidecar.reports.html.page import ReportPage

        story = self.story
        headline = f"{story.system}: {query_name(story.query_id, story.query)}"
        return ReportPage(
            "Diagnosis", headline, [], self.origin, [story.system], overview=list(self.blocks())
        ).draw()

    def _results(self) -> Block:
        story = self.story
        if not story.results:
            return Line(f"{story.system} finds nothing for {story.query!r}.")
        rows = [
            {
                "Rank": str(result.rank),
                "Document": document_name(result.doc_id, {result.doc_id: result.title}),
                "Grade": cell(result.grade, "g") or "?",
                "Score": result.explanation or "",
            }
            for result in story.results
        ]
        columns = [column for column in rows[0] if self.is_judged or column != "Grade"]
        cells = [[row[column] for column in columns] for row in rows]
        return Table(f"{story.system}: {story.query}", columns, cells, len(columns))

    def _missing(self, finding: Finding) -> Iterator[list[str]]:
        name = document_name(finding.doc_id, self.story.titles)
        yield [name, cell(finding.grade, "g"), finding.cause, finding.detail]
        if explanation := self.story.explanations.get(finding.doc_id):
            yield ["", "", "", explanation]


@dataclass(frozen=True)
class RequestReport(Report):
    """A rendered request and nothing else, so that it can be passed to another program."""

    request: Json

    def blocks(self) -> Iterator[Block]:
        yield Line(one_line(self.request))

    def json(self) -> Json:
        return self.request
