"""The gate's rules that need no judgments: limits on what changed."""

from collections.abc import Iterator

import polars as pl

from sidecar.errors import SettingsError
from sidecar.evaluation.changes import Changes
from sidecar.evaluation.comparison import REASONS, Candidate, RankingComparison
from sidecar.evaluation.efficiency import measured
from sidecar.evaluation.gate.indices import check_documents
from sidecar.evaluation.gate.rules import Limits
from sidecar.evaluation.gate.verdict import Check, limit_check
from sidecar.evaluation.statistics.differences import ROUNDING
from sidecar.evaluation.validation import require_queries_of
from sidecar.model import Run
from sidecar.wording import counted

FINEST_MS = 1.0
"""The engine reports whole milliseconds, so a baseline of 0 is read as this."""


def check_limits(comparison: RankingComparison, candidate: Candidate, limits: Limits) -> Iterator[Check]:
    yield from check_documents(comparison.baseline, candidate.run, limits.max_documents_lost)
    if not limits.read_queries:
        return
    require_queries_of(comparison.baseline, candidate.run)
    changes = candidate.changes
    of_all = f"over {counted(changes.per_query.height)}"
    if (most := limits.max_new_zero_results) is not None:
        empty = changes.newly_empty
        rule = f"new zero-result queries at most {most}"
        yield limit_check(rule, len(empty) <= most, f"{len(empty):,} {of_all}", empty)
    if (least := limits.min_overlap) is not None:
        overlap = changes.mean("overlap") or 0
        rule = f"overlap@{comparison.top} at least {least:g}"
        shown = changes.most_changed(REASONS)
        yield limit_check(rule, overlap >= least - ROUNDING, f"{overlap:.4f} {of_all}", shown)
    if (share := limits.max_hits_lost) is not None:
        _require_measured("max_hits_lost", "total_hits", "hit count", comparison.baseline, candidate.run)
        lost = changes.mean("hits_lost") or 0
        rule = f"hits lost at most {share * 100:g}%"
        losers = changes.per_query.filter(pl.col("hits_lost") > 0)
        shown = losers.sort("hits_lost", descending=True, maintain_order=True)["query_id"].to_list()
        yield limit_check(rule, lost <= share + ROUNDING, f"{lost:.1%} {of_all}", shown)
    yield from _check_latency(comparison.baseline, candidate.run, changes, limits)


def _check_latency(baseline: Run, candidate: Run, changes: Changes, limits: Limits) -> Iterator[Check]:
    before, after = changes.before.p95_ms or 0, changes.after.p95_ms or 0
    if (most := limits.max_p95_ms) is not None:
        _require_measured("max_p95_ms", "took_ms", "latency", candidate)
        yield limit_check(f"p95 latency at most {most:g} ms", after <= most, f"{after:,.1f} ms")
    if (ratio := limits.max_p95_ratio) is not None:
        _require_measured("max_p95_ratio", "took_ms", "latency", baseline, candidate)
        rule = f"p95 latency at most {ratio:g} times the baseline's"
        yield limit_check(rule, after <= ratio * max(before, FINEST_MS), f"{before:,.1f} to {after:,.1f} ms")


def _require_measured(limit: str, column: str, what: str, *runs: Run) -> None:
    for run in runs:
        if not measured(run, column):
            raise SettingsError(
                f"{limit} cannot be checked, since {run.name} lacks the {what} of some queries: "
                "use a live system or a run that `sidecar gate --save-runs` saved under this limit"
            )
