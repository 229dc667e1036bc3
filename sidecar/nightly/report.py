"""The result of `nightly` and `report`."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sidecar.model import TOP, Json
from sidecar.nightly.store.night import SystemRecord
from sidecar.nightly.summary import NightlySummary
from sidecar.reports.basis import sources_line
from sidecar.reports.blocks import JSON_FORMAT, TONES, Block, Line, Report, Table
from sidecar.reports.evaluation import breakdown
from sidecar.reports.text.markdown import unlinked
from sidecar.wording import counted

LONGEST_CHAT_LINE = 500


@dataclass(frozen=True)
class NightlyReport(NightlySummary, Report):
    """A night's summary in every format. `undelivered` says which messages could not be sent, and why."""

    undelivered: Sequence[str] = ()

    def blocks(self) -> Iterator[Block]:
        record = self.record
        yield Line(f"{record.outcome.capitalize()}: {self.headline}", TONES[record.outcome])
        yield from map(Line, self.findings())
        yield from map(Line, self.failures())
        yield from map(Line, self.next_steps())
        yield from (Line(doubt, "warning") for doubt in self.doubts())
        if record.systems:
            rows = [
                [name, system.outcome, *(f"{score.mean:.4f}" for score in system.scores.values())]
                for name, system in record.systems.items()
            ]
            yield Table("", ["System", "Verdict", *record.metrics], rows, labels=2)
            queries = counted(record.queries, "judged query")
            yield Line(f"Means over {queries} at depth {record.depth:,}.", "quiet")
        for name, system in record.systems.items():
            if system.sources.keys() - {"person"}:
                yield sources_line(name, system.sources, min(TOP, system.depth or TOP))

    def json(self) -> Json:
        record = self.record
        return {
            "format": JSON_FORMAT,
            "verdict": record.outcome,
            "summary": " ".join([self.headline, *self.findings()]),
            "record": record.id,
            "time": record.time,
            "error": record.error,
            "commit": record.commit,
            "queries": record.queries,
            "depth": record.depth,
            "systems": {
                name: _system(system) | self._rescored(name) for name, system in record.systems.items()
            },
            "warnings": list(self.doubts()),
            "undelivered": self.undelivered,
            "report_url": self.settings.nightly.report_url,
        }

    def slack(self) -> Json:
        """Plain text, in which nothing that came from a file or a cluster can mention or link."""
        texts = [" ".join(block.text.split()) for block in self.blocks() if isinstance(block, Line)]
        lines = [unlinked(text[:LONGEST_CHAT_LINE]) for text in texts if text]
        if url := self.settings.nightly.report_url:
            lines.append(url)
        return {"text": html.escape("\n".join(lines), quote=False), "mrkdwn": False, "unfurl_links": False}

    def html(self) -> str:
        from sidecar.nightly.page import history_page

        return history_page(self).draw()

    def _rescored(self, name: str) -> Json:
        """The page's figures that come from the night's rankings, which only a stored night has."""
        if self.record.id not in self.nights:
            return {}
        system = self.systems[name]
        found = breakdown(system)
        if earlier := system.earlier:
            found["earlier"] = {
                "efficiency": earlier.efficiency,
                "judged": earlier.judged,
                "drift": earlier.drift,
            }
        if effect := self.feedback.get(name):
            found["feedback"] = effect
        return found


def _system(system: SystemRecord) -> Json:
    return {
        "verdict": system.outcome,
        "mean": {metric: score.mean for metric, score in system.scores.items()},
        "interval": {metric: (score.low, score.high) for metric, score in system.scores.items()},
        "efficiency": system.efficiency,
        "judged": system.judged,
        "sources": system.sources,
        "drift": system.drift,
        "indices": system.provenance.indices,
        "documents": system.documents,
        "engine": system.engine,
        "last": system.last,
        "baseline": system.baseline,
        "since": system.since,
        "accepted": system.accepted,
        "sheet": system.sheet,
    }
