"""The result of `gate`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sidecar.evaluation.gate.indices import index_changes
from sidecar.evaluation.gate.verdict import Verdict
from sidecar.model import Json
from sidecar.reports.blocks import TONES, Block, Line, Report, Table, Titles
from sidecar.reports.comparison import ComparisonReport
from sidecar.reports.origin import Origin
from sidecar.reports.render import render
from sidecar.wording import shorten

MOST_CHECKS = 30
LONGEST_VERDICT = 800
LONGEST_RULE = 200


class VerdictReport(Report):
    def __init__(
        self, verdict: Verdict, titles: Titles = dict, sheet: Path | None = None, origin: Origin | None = None
    ) -> None:
        self.verdict = verdict
        self.sheet = sheet
        # Without judged queries, only the traffic gives a check on a metric.
        on_traffic = any(check.metric for check in verdict.checks)
        self._comparison = ComparisonReport(verdict.comparison, titles, on_traffic=on_traffic, origin=origin)

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code

    @property
    def sentence(self) -> str:
        return self.verdict.sentence

    def blocks(self) -> Iterator[Block]:
        verdict = self.verdict
        headline = Line(shorten(verdict.sentence, LONGEST_VERDICT), TONES[verdict.outcome])
        yield headline
        if verdict.is_waived:
            yield Line("The settings let an inconclusive gate pass.", "warning")
        yield from map(Line, self._next_steps())
        yield from (Line(text, "quiet") for text in self._index_findings())
        if len(verdict.checks) > 1:
            yield from self._checks()
        yield from self._comparison.figures()
        failed = verdict.outcome != "pass"
        named = any(check.query_ids for check in verdict.checks if check.outcome == "regression")
        yield from self._comparison.reasons(in_full=failed, title="Queries that show it" if named else None)
        if failed and verdict.comparison.candidates[0].reasons:
            yield replace(headline, only="terminal")

    def json(self) -> Json:
        verdict = self.verdict
        found: Json = {"verdict": verdict.outcome, "summary": verdict.sentence, "checks": verdict.checks}
        found |= {"index_changes": self._index_changes(), "sheet": self.sheet and str(self.sheet)}
        return found | self._comparison.json()

    def junit(self) -> str:
        from sidecar.reports.text import junit

        return junit.draw(self.verdict, render(self, "table"))

    def html(self) -> str:
        from sidecar.reports.html.pages import verdict_page

        page = verdict_page(self.verdict, self._comparison.page())
        findings = [*page.findings, *self._index_findings()]
        return replace(page, findings=findings, steps=self._next_steps()).draw()

    def _next_steps(self) -> list[str]:
        if not (self.verdict.needs_grades or any(check.model_alone for check in self.verdict.checks)):
            return []
        if self.sheet:
            return [
                f"Have people grade {self.sheet}, add that file to the judgments, and run the gate again."
            ]
        return ["`sidecar gate --unjudged FILE` writes the sheet of results for people to grade."]

    def _index_findings(self) -> list[str]:
        changes = self._index_changes()
        return [f"The index changed: {'; '.join(changes)}."] if changes else []

    def _index_changes(self) -> list[str]:
        baseline, candidate = self.verdict.comparison.runs
        return list(index_changes(baseline.provenance, candidate.provenance))

    def _checks(self) -> Iterator[Block]:
        checks = self.verdict.worst_first
        rows = [
            [check.outcome, shorten(check.rule, LONGEST_RULE), check.finding]
            for check in checks[:MOST_CHECKS]
        ]
        yield Table("", ["Outcome", "Rule", "Finding"], rows, labels=3)
        if rest := checks[MOST_CHECKS:]:
            failing = sum(check.outcome != "pass" for check in rest)
            more = f"{len(rest):,} more rules ({failing:,} not passed)"
            yield Line(f"{more} are in the JSON and JUnit reports.", "quiet")
