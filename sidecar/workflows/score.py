"""Score saved runs, with no cluster and no settings."""

from collections.abc import Sequence
from pathlib import Path

from sidecar.evaluation.conventions import Conventions
from sidecar.evaluation.metrics import DEFAULT_METRICS, parse_metric
from sidecar.evaluation.scores import Evaluation, score_runs
from sidecar.formats.judgments import read_judgments
from sidecar.formats.matching import match_queries
from sidecar.formats.options import FileOptions
from sidecar.formats.queries import read_queries
from sidecar.formats.runs import read_run


def score_files(
    judgments: Path,
    runs: Sequence[Path],
    *,
    metrics: Sequence[str] | None = None,
    queries: Path | None = None,
    depth: int | None = None,
    conventions: Conventions | None = None,
    options: FileOptions | None = None,
) -> Evaluation:
    """Each run is scored to its full depth unless `depth` is given."""
    # A misspelt metric should not have to wait for a large file to be read.
    names = [str(parse_metric(metric)) for metric in metrics or DEFAULT_METRICS]
    options = options or FileOptions()
    listed = read_queries(queries, options) if queries else ()
    graded = match_queries(read_judgments(judgments, options), listed)
    ranked = (read_run(path, options) for path in runs)
    evaluation = score_runs(ranked, graded, names, listed, conventions or Conventions(), depth)
    evaluation.log_warnings()
    return evaluation
