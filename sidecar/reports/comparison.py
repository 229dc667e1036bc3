"""The result of `compare`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import polars as pl
from msgspec.structs import asdict as struct_as_dict

from sidecar.evaluation.comparison import REASONS, Comparison, RankingComparison, ScoredCandidate
from sidecar.evaluation.statistics.differences import Difference
from sidecar.evaluation.statistics.intervals import CONFIDENCE
from sidecar.model import Json
from sidecar.reports.basis import caveats
from sidecar.reports.blocks import JSON_FORMAT, Block, Line, Report, Titles, figure_table
from sidecar.reports.evaluation import EvaluationReport
from sidecar.reports.origin import Origin
from sidecar.reports.reasons import side_by_side, summary_table
from sidecar.wording import counted

if TYPE_CHECKING:
    from sidecar.reports.html.page import ReportPage

TEST_NAMES = {"t": "a paired t-test", "permutation": "a permutation test"}

DIFFERENCE_COLUMNS = {
    "baseline": ("Baseline", ".4f"),
    "candidate": ("Candidate", ".4f"),
    "difference": ("Difference", "+.4f"),
    "low": (f"{CONFIDENCE:.0%} from", "+.4f"),
    "high": ("to", "+.4f"),
    "p": ("p", ".2g"),
    "corrected_p": ("Holm p", ".2g"),
    "wins": ("Wins", ","),
    "ties": ("Ties", ","),
    "losses": ("Losses", ","),
    "detectable_drop": ("Detectable drop", ".4f"),
}
RANKING_COLUMNS = {
    "judged": ("Judged@{top}", ".1%"),
    "overlap": ("Overlap@{top}", ".3f"),
    "rbo": ("RBO", ".3f"),
    "zero_result_rate": ("Zero results", ".1%"),
    "new_zero_results": ("Newly empty", ","),
    "median_hits": ("Median hits", ",.0f"),
    "hits_lost": ("Hits lost", ".1%"),
    "p50_ms": ("p50 ms", ",.0f"),
    "p95_ms": ("p95 ms", ",.0f"),
}


class ComparisonReport(Report):
    def __init__(
        self,
        comparison: RankingComparison,
        titles: Titles = dict,
        *,
        on_traffic: bool = False,
        origin: Origin | None = None,
    ) -> None:
        self.origin = origin
        self.comparison = comparison
        self.titles = titles
        self.on_traffic = on_traffic
        scored = comparison.candidates if isinstance(comparison, Comparison) else ()
        self._differences = {candidate.name: _difference_rows(candidate) for candidate in scored}

    def blocks(self) -> Iterator[Block]:
        yield from self.figures()
        yield from self.reasons()

    def figures(self) -> Iterator[Block]:
        comparison = self.comparison
        columns = dict(DIFFERENCE_COLUMNS)
        if len(comparison.candidates) == 1:
            del columns["corrected_p"]
        for name, rows in self._differences.items():
            yield figure_table(f"{name} against {comparison.baseline.name}", "Metric", rows, columns)
        columns = {
            key: (name.format(top=comparison.top), form) for key, (name, form) in RANKING_COLUMNS.items()
        }
        yield figure_table("Rankings", "System", self._rankings(), columns)
        yield from _basis(comparison, on_traffic=self.on_traffic)
        yield from (Line(f"Warning: {warning}.", "warning", only="file") for warning in comparison.warnings)

    def reasons(self, *, in_full: bool = True, title: str | None = None) -> Iterator[Block]:
        """The candidates share a fixed number of rankings, so that the report fits a pull-request comment."""
        candidates = [candidate for candidate in self.comparison.candidates if candidate.reasons]
        for place, candidate in enumerate(candidates):
            yield summary_table(self.comparison, candidate, title)
            share = len(range(place, REASONS, len(candidates))) if in_full else 0
            for reason in candidate.reasons[:share]:
                yield from side_by_side(self.comparison, candidate, reason)

    def json(self) -> Json:
        comparison = self.comparison
        if isinstance(comparison, Comparison):
            scores, test = EvaluationReport(comparison.evaluation).json(), comparison.test
        else:
            scores, test = self._unscored(), None
        for name, figures in self._rankings().items():
            scores["systems"][name]["rankings"] = figures
        return scores | {
            "warnings": list(dict.fromkeys([*scores["warnings"], *comparison.warnings])),
            "baseline": comparison.baseline.name,
            "test": test,
            "comparisons": {
                one.name: {"differences": self._differences.get(one.name, {}), "reasons": one.reasons}
                for one in comparison.candidates
            },
            "titles": comparison.titles,
        }

    def csv(self) -> str:
        from sidecar.formats.tables.delimited import to_csv

        return to_csv(self.differences())

    def differences(self) -> pl.DataFrame:
        """A row for each candidate and metric or, without judgments, for each system."""
        rows = [
            {"system": name, "metric": label, **figures}
            for name, by_metric in self._differences.items()
            for label, figures in by_metric.items()
        ]
        if not rows:
            rows = [{"system": name, **figures} for name, figures in self._rankings().items()]
        return pl.DataFrame(rows, infer_schema_length=None).with_columns(depth=self.comparison.depth_seen)

    def html(self) -> str:
        return self.page().draw()

    def page(self) -> "ReportPage":
        from sidecar.reports.html.pages import comparison_page

        # A page has its own place for the warnings.
        blocks = [block for block in self.blocks() if not (isinstance(block, Line) and block.only)]
        return comparison_page(self.comparison, blocks, self.titles(), self.origin or Origin.now())

    def _rankings(self) -> dict[str, Json]:
        rows = {
            name: {"judged": run.judged, **struct_as_dict(run.efficiency), "median_hits": run.median_hits}
            for name, run in self.comparison.summaries.items()
        }
        for candidate in self.comparison.candidates:
            row, changes = rows[candidate.name], candidate.changes
            row |= {key: changes.mean(key) for key in ("overlap", "rbo", "hits_lost")}
            row["new_zero_results"] = len(changes.newly_empty)
        return rows

    def _unscored(self) -> Json:
        return {
            "format": JSON_FORMAT,
            "queries": self.comparison.baseline.rankings.height,
            "depth": self.comparison.depth_seen,
            "warnings": [],
            "systems": {run.name: {"mean": {}, "per_query": {}} for run in self.comparison.runs},
        }


def _basis(comparison: RankingComparison, *, on_traffic: bool) -> Iterator[Line]:
    depth = f"at depth {comparison.depth_seen:,}"
    if isinstance(comparison, Comparison):
        queries = counted(len(comparison.candidates[0].contrast.rows))
        test = f" p is from {TEST_NAMES[comparison.test]}." if comparison.test else ""
        yield Line(f"Over {queries} with judgments, {depth}.{test}", "quiet")
        yield from caveats(comparison.evaluation)
        return
    line = f"Over {counted(comparison.baseline.rankings.height)} {depth}."
    if not on_traffic:
        line += " With no judgments, this tells how much changed, not whether for the better."
    yield Line(line, "quiet")


def _difference_rows(candidate: ScoredCandidate) -> dict[str, Json]:
    rows = {}
    for metric, difference in candidate.differences.items():
        rows[metric] = _figures(difference) | (asdict(candidate.tests[metric]) if candidate.tests else {})
        if candidate.contrast.weights is not None:
            rows[f"weighted {metric}"] = _figures(candidate.contrast.weighted[metric])
    return rows


def _figures(difference: Difference) -> Json:
    return {
        "queries": len(difference),
        "baseline": difference.baseline,
        "candidate": difference.candidate,
        "difference": difference.change.mean,
        "low": difference.change.low,
        "high": difference.change.high,
        "wins": difference.wins,
        "ties": difference.ties,
        "losses": difference.losses,
    }
