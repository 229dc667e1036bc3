"""What scores are based on: the queries, the depth, the conventions and the sources of the grades."""

from collections.abc import Iterator, Mapping

from sidecar.evaluation.scores import Evaluation
from sidecar.evaluation.sources import count_by_source, shares_by_source
from sidecar.evaluation.statistics.intervals import CONFIDENCE
from sidecar.model import TOP
from sidecar.reports.blocks import Line
from sidecar.wording import counted

CLICK_BIAS = "Judgments inferred from clicks favour the ranking that produced the clicks."
INTERVAL = f"± is the {CONFIDENCE:.0%} confidence interval."
SOURCE_NAMES = {"person": "by people", "model": "by a model", "clicks": "from clicks", "mark": "from marks"}
WELL_JUDGED = 0.8


def basis(evaluation: Evaluation, *, with_intervals: bool = True) -> Iterator[Line]:
    """The lines under a table of means."""
    depths = {name: scores.depth for name, scores in evaluation.systems.items()}
    depth = f"{evaluation.depth:,}"
    if len(set(depths.values())) > 1:
        depth = ", ".join(f"{value:,} ({name})" for name, value in depths.items())
    scored = f"Scored {counted(len(evaluation.query_ids))} at depth {depth}."
    if with_intervals and len(evaluation.query_ids) > 1:
        scored += f" {INTERVAL}"
    yield Line(scored, "quiet")
    yield from _judged_share(evaluation)
    yield from caveats(evaluation)
    for name, scores in evaluation.systems.items():
        if len(scores.missing):
            yield Line(f"Counted as 0, missing from {name}: {counted(len(scores.missing))}.", "warning")


def caveats(evaluation: Evaluation) -> Iterator[Line]:
    """What a reader should know about the conventions and the judgments."""
    if evaluation.conventions.like_rank_eval:
        yield Line("Scored as _rank_eval scores.", "quiet")
    if (threshold := evaluation.conventions.relevant_from) is not None:
        yield Line(f"Relevant means a grade of {threshold:g} or more.", "quiet")
    if count := len(evaluation.left_out):
        yield Line(f"Left out, with no judgment to score by: {counted(count)}.", "warning")
    if count := len(evaluation.nothing_relevant):
        yield Line(f"Counted, with nothing relevant in the judgments: {counted(count)}.", "warning")
    yield from _sources(evaluation)
    if evaluation.judgments.from_clicks:
        yield Line(CLICK_BIAS, "warning")


def sources_line(system: str, shares: Mapping[str, float], top: int) -> Line:
    listed = ", ".join(f"{share:.1%} {SOURCE_NAMES[source]}" for source, share in shares.items())
    return Line(f"Grades in the top {top} of {system}: {listed}.", "quiet")


def _judged_share(evaluation: Evaluation) -> Iterator[Line]:
    shares = {name: scores.judged_share() for name, scores in evaluation.systems.items()}
    listed = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    line = f"Judged in the top {_top(evaluation)}: {listed}."
    if min(shares.values()) < WELL_JUDGED:
        yield Line(f"{line} `sidecar judge` gets the rest graded.", "warning")
    else:
        yield Line(line, "quiet")


def _sources(evaluation: Evaluation) -> Iterator[Line]:
    """Nothing where people gave every grade."""
    if count_by_source(evaluation.judgments.grades).keys() <= {"person"}:
        return
    for name, scores in evaluation.systems.items():
        if shares := shares_by_source(scores, evaluation.judgments):
            yield sources_line(name, shares, _top(evaluation))


def _top(evaluation: Evaluation) -> int:
    return min(TOP, max(scores.run.depth or TOP for scores in evaluation.systems.values()))
