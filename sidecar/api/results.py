"""What the API returns: figures to compute with, which print and display as the command line shows them."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import polars as pl

from sidecar.errors import SettingsError
from sidecar.evaluation.gate.verdict import Outcome
from sidecar.evaluation.summary import per_query
from sidecar.experiments.saving import save_runs
from sidecar.formats.io.guard import Protected, guarded
from sidecar.model import Json, Run, SearchResults
from sidecar.project.findings import FindingsReport
from sidecar.reports.blocks import Report
from sidecar.reports.comparison import ComparisonReport
from sidecar.reports.evaluation import EvaluationReport
from sidecar.reports.render import render
from sidecar.reports.search import SearchReport
from sidecar.reports.verdict import VerdictReport
from sidecar.tuning.folds import Tuned
from sidecar.tuning.report import TuningReport

if TYPE_CHECKING:
    from sidecar.judgments.judge.report import JudgeReport
    from sidecar.judgments.report import RatingsReport


class _Result:
    def __init__(self, report: Report) -> None:
        self._report = report

    def to_dict(self) -> Json:
        """What `--format json` prints."""
        return msgspec.json.decode(self.render("json"), type=Json)

    def render(self, format: Literal["table", "json", "markdown", "csv", "junit", "html"] = "table") -> str:
        if format not in ("table", "markdown") and not hasattr(self._report, format):
            raise SettingsError(f"this result has no {format} form")
        return render(self._report, format)

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


class EvaluationResult(_Result):
    def __init__(self, report: EvaluationReport, inputs: Protected) -> None:
        super().__init__(report)
        self._evaluation = report.evaluation
        self._inputs = inputs

    @property
    def mean(self) -> dict[str, dict[str, float]]:
        """By system, then by metric."""
        return {name: scores.mean for name, scores in self._evaluation.systems.items()}

    @property
    def per_query(self) -> pl.DataFrame:
        """A row for each system and query, and a column for each metric."""
        return per_query(self._evaluation).drop("depth")

    @property
    def runs(self) -> dict[str, Run]:
        return {name: scores.run for name, scores in self._evaluation.systems.items()}

    def save_runs(self, folder: str | PathLike[str]) -> None:
        with guarded(self._inputs):
            save_runs(self.runs.values(), Path(folder))


class ComparisonResult(_Result):
    def __init__(self, report: ComparisonReport) -> None:
        super().__init__(report)
        self._comparison = report

    @property
    def differences(self) -> pl.DataFrame:
        """A row for each candidate and metric: the means, the interval, the p-values, wins and losses."""
        return self._comparison.differences()


class _Decision(_Result):
    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.sentence = report.sentence
        self.exit_code = report.exit_code

    def __bool__(self) -> bool:
        return self.exit_code == 0


class GateResult(_Decision):
    """True when the build may go on, so `assert gate(...)` fails with the reasons."""

    def __init__(self, report: VerdictReport) -> None:
        super().__init__(report)
        self.verdict: Outcome = report.verdict.outcome


class NightlyResult(_Decision):
    """True unless the command would have failed."""


class DoctorResult(_Result):
    """True when no finding is a problem."""

    def __init__(self, report: FindingsReport) -> None:
        super().__init__(report)
        self.findings = report.findings

    def __bool__(self) -> bool:
        return self._report.exit_code == 0


class JudgeResult(_Result):
    """`check` says how the model agrees with people. It is None where a blank sheet was written."""

    def __init__(self, report: "JudgeReport") -> None:
        super().__init__(report)
        self.pairs = report.pairs
        self.graded = report.grading.graded if report.grading else 0
        self.check = report.grading.check if report.grading else None


class RatingsResult(_Result):
    def __init__(self, report: "RatingsReport") -> None:
        super().__init__(report)
        self.agreement = report.summary.agreements
        self.alpha = report.summary.alpha
        self.disputes = report.summary.disputes


class SearchResult(_Result):
    def __init__(self, results: SearchResults) -> None:
        super().__init__(SearchReport(results))
        self.hits = results.hits
        self.ids = [hit.id for hit in results.hits]
        self.added_terms = results.added_terms
        self.feedback_mode = results.feedback_mode


class DiagnosisResult(_Result):
    """`documents` has a finding for each missing document. One query has no `causes` or `suggestions`."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        found = self.to_dict()
        self.documents: list[Json] = found["documents"]
        self.causes: list[Json] = found.get("causes", [])
        self.suggestions: list[Json] = found.get("suggestions", [])


class TuningResult(_Result):
    def __init__(self, tuned: Tuned) -> None:
        super().__init__(TuningReport(tuned))
        self.gain = tuned.gain.mean
        self.is_noise = tuned.is_noise
        self.settings = tuned.settings
