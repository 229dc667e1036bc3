"""The part of an evaluation that says what feedback did."""

from collections.abc import Iterator, Mapping

from sidecar.evaluation.scores import Evaluation
from sidecar.feedback.effects import Effect, Example, Robustness
from sidecar.reports.blocks import Block, Line, Table, cell
from sidecar.wording import shorten

TERMS_SHOWN = 6
TEXT_SHOWN = 50
COLUMNS = ["System", "Against", "Helped", "Hurt", "Badly", "Robustness", "Recall", "Drift", "Extra ms"]


def feedback_blocks(evaluation: Evaluation, effects: Mapping[str, Effect]) -> Iterator[Block]:
    """The `effects` of the systems that use feedback, by name."""
    compared = [(name, effect, effect.against) for name, effect in effects.items() if effect.against]
    if compared:
        rows = [[name, *_cells(effect, against)] for name, effect, against in compared]
        yield Table("Feedback", COLUMNS, rows, labels=2)
        metric = next(against.metric for _, _, against in compared)
        yield Line(
            f"Queries helped and hurt on {metric}; badly is by over a tenth. Robustness is "
            "(helped - hurt) / all. Drift is the share of the top 10 replaced.",
            "quiet",
        )
    for name, effect in effects.items():
        yield _examples(evaluation, name, effect)


def _examples(evaluation: Evaluation, name: str, effect: Effect) -> Block:
    expanded = f"{name} added terms to {effect.expanded:,} of {len(evaluation.query_ids):,} queries"
    if effect.widened and not effect.expanded:
        expanded = f"{name} moved the vectors of {effect.widened:,} queries"
    elif effect.widened or effect.reordered:
        expanded += f" ({effect.widened:,} widened, {effect.reordered:,} reordered)"
    if effect.against is None:
        return Line(f"{expanded}. Score it beside a system without feedback to see their effect.", "quiet")
    examples = (*effect.against.most_helped, *reversed(effect.against.most_hurt))
    if not examples:
        return Line(f"{expanded}, and changed no score.", "quiet")
    rows = [_example(evaluation, example, effect) for example in examples]
    columns = ["Query", "Added terms", f"{effect.against.metric} before", "after"]
    return Table(f"{expanded}; most helped and most hurt", columns, rows, labels=2)


def _example(evaluation: Evaluation, example: Example, effect: Effect) -> list[str]:
    text = shorten(evaluation.text(example.query_id), TEXT_SHOWN)
    terms = list(dict.fromkeys(term["text"] for term in effect.added_terms.get(example.query_id, ())))
    return [text, ", ".join(terms[:TERMS_SHOWN]), f"{example.before:.4f}", f"{example.after:.4f}"]


def _cells(effect: Effect, against: Robustness) -> list[str]:
    return [
        against.baseline,
        *(f"{count:,}" for count in (against.helped, against.hurt, against.badly_hurt)),
        f"{against.robustness_index:+.2f}",
        cell(against.recall_change, "+.4f"),
        cell(effect.drift, ".0%"),
        cell(against.extra_ms, "+,.0f"),
    ]
