"""The non-inferiority test on judged queries: is the candidate at most a margin worse than the baseline?"""

from math import ceil, inf, isfinite

from sidecar.evaluation.gate.verdict import Check, Outcome
from sidecar.evaluation.metrics.metric import parse_metric
from sidecar.evaluation.statistics.differences import RISK, ROUNDING, Difference
from sidecar.evaluation.statistics.gaffke import gaffke_bound
from sidecar.wording import counted

WORST_CHANGE = -1.0
UNBOUNDED = ("CG", "DCG")


def is_bounded(metric: str) -> bool:
    """Whether its scores lie between 0 and 1."""
    return parse_metric(metric).name not in UNBOUNDED


def margin_outcome(difference: Difference, margin: float, alarms: int = 1) -> Outcome:
    """`alarms` is how many margins the gate checks.

    All must pass, so passing needs no correction. Any can call a regression, so they share that risk.
    """
    if difference.sample.min() >= 0 or difference.lower_bound > ROUNDING - margin:
        return "pass"
    # A drop that only the allowance for rare losses keeps from passing is too small to be called one.
    may_exceed_margin = difference.bounds()[0] <= ROUNDING - margin
    is_a_drop = difference.bounds(RISK / alarms)[1] < 0
    return "regression" if is_a_drop and may_exceed_margin else "inconclusive"


def check_margin(
    rule: str,
    difference: Difference,
    margin: float,
    min_queries: int,
    alarms: int = 1,
    *,
    is_bounded: bool = True,
) -> Check:
    """The check of one margin. `is_bounded` says that the metric lies between 0 and 1."""
    queries = len(difference)
    found = f"unchanged on {counted(queries)}"
    if difference.sample.any():
        moved = f"{difference.baseline:.4f} to {difference.candidate:.4f} ({difference.change.mean:+.4f})"
        found = f"{moved} over {counted(queries)}"
    outcome = margin_outcome(difference, margin, alarms)
    if outcome == "pass" and queries < min_queries:
        return require_enough(Check(rule, "pass", found), queries, min_queries)
    if outcome == "pass":
        bound = proven_bound(difference) if is_bounded else None
        return Check(rule, "pass", f"{found}; {ruled_out(bound, margin)}", at_worst=bound)

    low, high = difference.lower_bound, difference.bounds(RISK / alarms)[1]
    if outcome == "regression":
        return Check(rule, "regression", f"{found}, at best {high:+.4f}")
    if not isfinite(low):
        return Check(rule, "inconclusive", f"{found}; that amounts to a single query, which sets no bounds")
    found += f", anywhere from {low:+.4f} to {high:+.4f}"
    needed = _queries_to_decide(difference, margin, low, high if high >= 0 else inf)
    if not isfinite(needed):
        return Check(rule, "inconclusive", f"{found}; more queries like these are unlikely to settle it")
    more = _roughly(max(needed - queries, min_queries - queries, 1))
    found += f"; about {more:,} more queries would settle it"
    return Check(rule, "inconclusive", found, more_queries=more)


def proven_bound(difference: Difference) -> float | None:
    """A lower bound for any distribution. A weighted mean has none: an unseen query may weigh anything."""
    if difference.weights is not None or difference.hit_counts is not None:
        return None
    return gaffke_bound(difference.sample, min(WORST_CHANGE, difference.sample.min()), RISK)


def ruled_out(bound: float | None, margin: float) -> str:
    """What a pass may claim."""
    if bound is None:
        return "large losses on a few other queries are not ruled out"
    if bound >= 0:
        return "this rules out any drop"
    drop = ceil(-bound * 10_000) / 10_000
    if -bound <= margin:
        return f"this rules out a drop of more than {drop:.4f}"
    return f"this rules out only a drop of more than {drop:.4f}; set `gate.traffic` to prove the margin"


def require_enough(check: Check, queries: int, min_queries: int, kind: str = "judged queries") -> Check:
    """A pass on too few queries is inconclusive."""
    if check.outcome != "pass" or queries >= min_queries:
        return check
    more = min_queries - queries
    finding = f"{check.finding}; a pass needs {min_queries:,} {kind}, so add {more:,} more"
    return Check(check.rule, "inconclusive", finding, more_queries=more)


def _queries_to_decide(difference: Difference, margin: float, low: float, high: float) -> float:
    """How many queries with this mean and spread would carry either bound across its line."""
    mean = difference.change.mean
    gaps = [(mean - low, mean + margin), (high - mean, -mean)]
    factors = [(reach / room) ** 2 for reach, room in gaps if room > ROUNDING]
    return len(difference) * min(factors, default=inf)


def _roughly(count: float) -> int:
    """Rounded up to two significant digits."""
    step: int = 10 ** max(len(str(ceil(count))) - 2, 0)
    return ceil(count / step) * step
