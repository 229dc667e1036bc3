"""The commands that measure search."""

from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from click import Choice, IntRange

from sidecar.cli import options
from sidecar.cli.command import TEXT, command
from sidecar.cli.options import CONFIG, COUNT, OUTPUT, REPORT, SEED, argument, flag, option, path
from sidecar.cli.output import emit
from sidecar.errors import InputError
from sidecar.reports.blocks import Report

if TYPE_CHECKING:
    from sidecar.project.project import Project


BASELINE = argument("baseline", "A system or a run file.")
LATENCY = flag("--latency", "Also time each whole request, one at a time.")
EXPLAIN = flag("--explain", "Add the engine's account of each lost document's score.")
EXPERIMENT = (
    option(
        "--simulate-marks", "Mark the first system's top K, and score only the rest.", type=COUNT, metavar="K"
    ),
    path("--save-runs", "Save each live run as DIR/SYSTEM.jsonl.", "DIR"),
    path("--unjudged", "Write the unjudged results that matter most: .csv, .xlsx, or Quepid's .json."),
    option(
        "--unjudged-limit", "The most results in that sheet. Default: 200, or as traffic needs.", type=COUNT
    ),
    *options.SCORING,
    CONFIG,
    OUTPUT,
)


@command(
    argument("systems", "Default: all but those that use marks.", nargs=-1),
    options.METRICS,
    LATENCY,
    *EXPERIMENT,
    formats=(*TEXT, "csv", "html"),
)
def evaluate(project: "Project", systems: Sequence[str], **asked: Any) -> Report:
    """Run the judged queries through each system, and score them."""
    from sidecar.experiments.evaluate import evaluate
    from sidecar.experiments.sides import Options

    return evaluate(project, systems, Options(**asked))


def _metrics() -> None:
    from sidecar.reports.metrics import MetricsReport

    emit(MetricsReport())


@command(
    argument("judgments", "Judgments file.", type=Path),
    argument(
        "runs", "Run files: saved by `evaluate`, TREC, CSV or Parquet.", type=Path, nargs=-1, required=True
    ),
    options.listing("--list-metrics", "List the metrics.", _metrics),
    *options.SAVED_RUNS,
    *options.TABLES,
    OUTPUT,
    formats=(*TEXT, "csv", "html"),
)
def score(project: "Project", judgments: Path, runs: Sequence[Path]) -> Report:
    """Score saved runs to their full depth, with no cluster and no settings."""
    from sidecar.evaluation.validation import NoCommonQueryError
    from sidecar.experiments.evaluate import score
    from sidecar.formats.runs import read_run, run_names

    project = project.overridden({"judgments": [judgments]})
    names = run_names(runs)
    try:
        return score(project, map(read_run, runs, repeat(project.settings.files), names))
    except NoCommonQueryError as error:
        path = runs[names.index(error.run)]
        raise InputError(f"{path}: {error.cause}") from error


@command(
    BASELINE,
    argument("candidates", "Systems or run files.", nargs=-1, required=True),
    options.METRICS,
    option("--test", "The paired test behind p.", type=Choice(["t", "permutation"]), default="t"),
    option("--seed", "The seed of the permutation test.", type=SEED, default=0),
    LATENCY,
    EXPLAIN,
    *EXPERIMENT,
    REPORT,
    formats=(*TEXT, "csv", "html"),
)
def compare(
    project: "Project",
    baseline: str,
    candidates: Sequence[str],
    test: Literal["t", "permutation"],
    seed: int,
    **asked: Any,
) -> Report:
    """Show how candidates differ from a baseline, and whether that could be chance."""
    from sidecar.experiments.compare import compare
    from sidecar.experiments.sides import Options

    return compare(project, baseline, candidates, Options(**asked), test=test, seed=seed)


@command(
    BASELINE,
    argument("candidate", "A system or a run file."),
    option("--metric -m", "The main metric. Repeatable.", multiple=True),
    *options.GATE,
    EXPLAIN,
    *EXPERIMENT,
    REPORT,
    formats=(*TEXT, "junit", "html"),
)
def gate(project: "Project", baseline: str, candidate: str, metric: Sequence[str], **asked: Any) -> Report:
    """Decide whether a candidate may ship: exit 0 for a pass, 1 for a regression, 3 if inconclusive."""
    from sidecar.experiments.gate.job import gate
    from sidecar.experiments.sides import Options

    if metric:
        project = project.overridden(project.settings.gate.overrides_for(list(metric)))
    return gate(project, baseline, candidate, Options(**asked))


@command(
    argument("system", "The system to tune."),
    option("--metric -m", "Default: the gate's."),
    option("--trials", "Settings to try in each fold.", type=COUNT, default=20),
    option("--folds", "Parts that the queries are split into.", type=IntRange(min=2), default=5),
    option(
        "--max-queries", "Tune on a sample of at most this many queries.", type=IntRange(min=10), default=2000
    ),
    option("--seed", "Seed of the folds and the search.", type=SEED, default=0),
    *options.SCORING,
    CONFIG,
    OUTPUT,
    formats=("table", "json"),
)
def tune(project: "Project", system: str, metric: str | None, **sizes: int) -> Report:
    """Search boosts, template parameters or feedback parameters, scored on held-out queries."""
    from sidecar.tuning.report import TuningReport
    from sidecar.tuning.search import tune

    return TuningReport(tune(project, system, metric, **sizes))
