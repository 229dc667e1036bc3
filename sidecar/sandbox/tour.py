"""A tour of the product on the sample shop."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sidecar.experiments.diagnose import diagnose
from sidecar.experiments.evaluate import evaluate
from sidecar.experiments.gate.job import gate
from sidecar.experiments.judge import judge
from sidecar.experiments.search import search
from sidecar.experiments.sides import Options
from sidecar.model import Json, Mark
from sidecar.nightly.job import nightly
from sidecar.nightly.recording import Recording
from sidecar.nightly.store.records import History
from sidecar.progress import progress
from sidecar.project.project import Project
from sidecar.reports.blocks import Report
from sidecar.reports.search import SearchReport
from sidecar.sandbox.excerpt import Excerpt
from sidecar.sandbox.load import load
from sidecar.sandbox.shop import SAMPLE, SETTINGS, copy_missing, leave_shop

GRADED = "graded.csv"
REPORT_FOLDER = "demo-report"
# The parameters of `production` on each night: titles get their boost, and at last the bad change ships.
NIGHTS: tuple[Json, ...] = (*[{"title_boost": 0.2}] * 3, *[{}] * 3, {"operator": "and"})


@dataclass(frozen=True)
class Step:
    title: str
    command: str
    report: Report


@dataclass(frozen=True)
class Demo:
    """It runs on the packaged files: those in `folder` may by now name a user's own cluster or webhooks."""

    url: str
    index: str
    folder: Path

    @property
    def page(self) -> Path:
        return self.folder / REPORT_FOLDER / "index.html"

    def set_up(self, *, replace_index: bool) -> int:
        """Load the shop and leave its files in the folder. Returns the number of products."""
        count = load(self._project().cluster(), SAMPLE, self.index, replace=replace_index)
        leave_shop(self.folder, self.url, self.index)
        return count

    def steps(self) -> Iterator[Step]:
        project = self._project()
        yield Step(
            "How good is search, with and without pseudo-relevance feedback?",
            "evaluate production expanded",
            Excerpt(evaluate(project, ["production", "expanded"]), tables=1),
        )
        yield Step(
            "Why do relevant products miss the first page?",
            "diagnose production",
            Excerpt(diagnose(project, "production"), tables=2),
        )
        yield Step(
            "Which terms does feedback add?",
            "search 'water filter' --system expanded --depth 5",
            SearchReport(search(project, "water filter", "expanded", size=5)),
        )
        text, marks = "tent", Mark.assemble(relevant=["TE03"], not_relevant=["SH04"])
        yield Step(
            "A shopper marks a family tent as relevant, and a groundsheet as not",
            f"search {text} --system marked --relevant TE03 --not-relevant SH04 --depth 5",
            SearchReport(search(project, text, "marked", marks=marks, size=5)),
        )
        yield Step(
            "Do marks help with the results that a shopper has not seen yet?",
            "evaluate production marked --simulate-marks 3",
            Excerpt(evaluate(project, ["production", "marked"], Options(simulate_marks=3)), tables=1),
        )
        yield Step(
            "Can a model grade the unjudged results? This one counts words, and the check finds it poor\n"
            "(the shop's model-labelled grades stand in for people's)",
            f"judge production --output {GRADED}",
            Excerpt(self._judge(), tables=1),
        )
        yield Step(
            "May we ship a change that makes every word of the query required?",
            "gate production strict",
            Excerpt(gate(project, "production", "strict"), tables=3),
        )
        yield Step(
            "Had it shipped anyway, the night's report would say so (seven nights, staged just now)",
            f"nightly --out {REPORT_FOLDER}",
            self._stage_nights(),
        )

    def _judge(self) -> Report:
        with TemporaryDirectory() as scratch:
            return judge(self._project(history=Path(scratch)), ["production"], Path(scratch, GRADED))

    def _stage_nights(self) -> Report:
        now = datetime.now(UTC)
        with TemporaryDirectory() as scratch, progress("Recording nights", len(NIGHTS)) as advance:
            *earlier, tonight = (self._project(params, Path(scratch)) for params in NIGHTS)
            history = History(Path(scratch))
            for day, project in enumerate(earlier, -len(earlier)):
                history.add(Recording(project, history).measure(now + timedelta(days=day)))
                advance(1)
            report = nightly(tonight, self.page.parent, now)
            kept = self.folder / ".sidecar"
            if not kept.exists():
                copy_missing(Path(scratch), kept)
        return report

    def _project(self, params: Json | None = None, history: Path | None = None) -> Project:
        shop = Project.open(SAMPLE / SETTINGS, {"cluster.url": self.url, "history": history})
        production = shop.table["systems"]["production"]
        changes = {"index": self.index, "params": production["params"] | (params or {})}
        return shop.overridden({"systems.production": production | changes})
