"""What a log yielded: what was skipped, the judgments and how they were made, and usability."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sidecar.evaluation.sources import count_by_source
from sidecar.logs.click_models.inference import Inference
from sidecar.logs.click_models.models import TITLES
from sidecar.logs.usability import Usability
from sidecar.logs.usability_report import UsabilityReport
from sidecar.model import Json, Judgments
from sidecar.reports.basis import CLICK_BIAS
from sidecar.reports.blocks import JSON_FORMAT, Block, Line, Report, Table
from sidecar.wording import counted


@dataclass(frozen=True)
class Written:
    """A file of judgments, some or all of which were inferred."""

    path: Path
    judgments: Judgments
    inference: Inference

    @property
    def by_people(self) -> int:
        return count_by_source(self.judgments.grades).get("person", 0)


@dataclass(frozen=True)
class ClicksReport(Report):
    skipped: Counter[str]
    usability: Usability
    written: Written | None = None

    def blocks(self) -> Iterator[Block]:
        yield from UsabilityReport(self.usability).blocks()
        if self.written:
            yield from _judgment_blocks(self.written)

    def json(self) -> Json:
        return {
            "format": JSON_FORMAT,
            "skipped": dict(self.skipped),
            "judgments": self.written and _judgment_json(self.written),
            "usability": UsabilityReport(self.usability).json(),
        }

    def csv(self) -> str:
        return UsabilityReport(self.usability).csv()


def _judgment_blocks(written: Written) -> Iterator[Block]:
    inference, judgments = written.inference, written.judgments
    if inference.perplexity:
        rows = [(TITLES[name], name, f"{value:.4f}") for name, value in inference.perplexity.items()]
        title = "Perplexity on held-out sessions (lower is better)"
        yield Table(title, ["Model", "Name", "Perplexity"], rows, labels=2)
    yield Line(f"Model: {TITLES[inference.model]} ({inference.model}), {inference.reason}.")
    theirs = f", {written.by_people:,} of them by people," if written.by_people else ""
    grades, queries = counted(judgments.grades.height, "judgment"), counted(len(judgments.query_ids))
    yield Line(
        f"Wrote {grades}{theirs} for {queries} to {written.path}. "
        f"Pairs in the log with too little evidence to judge: {inference.unjudged:,}.",
        "good",
    )
    yield Line(CLICK_BIAS, "warning")


def _judgment_json(written: Written) -> Json:
    inference = written.inference
    return {
        "output": str(written.path),
        "pairs": written.judgments.grades.height,
        "queries": len(written.judgments.query_ids),
        "by_people": written.by_people,
        "unjudged": inference.unjudged,
        "model": inference.model,
        "reason": inference.reason,
        "perplexity": inference.perplexity,
        "warnings": [*inference.warnings, CLICK_BIAS],
    }
