"""The queries that show a change, with both rankings side by side."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import polars as pl

from sidecar.evaluation.comparison import Candidate, Comparison, RankingComparison
from sidecar.evaluation.reasons import Lost, RankedDocument, Reason
from sidecar.reports.blocks import Table, cell
from sidecar.wording import shorten

LONGEST_TITLE = 44


def summary_table(comparison: RankingComparison, candidate: Candidate, title: str | None) -> Table:
    shown = pl.col("query_id").is_in([reason.query_id for reason in candidate.reasons])
    overlap = dict(candidate.changes.per_query.filter(shown).select("query_id", "overlap").iter_rows())
    columns, verb = ["Query", f"Overlap@{comparison.top}"], "changed"
    if isinstance(comparison, Comparison):
        columns, verb = [*columns, "Score"], "lost"
    rows = [[_query(one), cell(overlap.get(one.query_id), ".2f"), _scores(one)] for one in candidate.reasons]
    title = title or f"Queries that {verb} most in {candidate.name}"
    return Table(title, columns, [row[: len(columns)] for row in rows])


def side_by_side(comparison: RankingComparison, candidate: Candidate, reason: Reason) -> Iterator[Table]:
    titles = comparison.titles
    headings = ["Grade", "Move"] if isinstance(comparison, Comparison) else ["Move"]

    def cells(result: RankedDocument | None, rank: int, absent: str, direction: str) -> list[str]:
        if result is None:
            return [""] * (1 + len(headings))
        move = absent if result.other_rank is None else f"{direction} {result.other_rank}"
        found = {"Grade": cell(result.grade, "g") or "?", "Move": "" if result.other_rank == rank else move}
        return [document_name(result.doc_id, titles), *(found[heading] for heading in headings)]

    rows = [
        [str(rank), *cells(before, rank, "left", "to"), *cells(after, rank, "entered", "from")]
        for rank, (before, after) in enumerate(zip_longest(reason.baseline, reason.candidate), 1)
    ]
    columns = ["Rank", comparison.baseline.name, *headings, candidate.name, *headings]
    yield Table(": ".join(filter(None, [_query(reason), _scores(reason)])), columns, rows, len(columns))
    if reason.lost:
        fates = [row for lost in reason.lost for row in _fate_rows(lost, titles)]
        yield Table("", ["Lost", "What became of it"], fates, labels=2)


def _fate(lost: Lost) -> str:
    if lost.fate == "lower":
        return f"ranked lower, at {lost.now}"
    if lost.fate == "gone":
        return "gone from the index"
    absent = f"not among the {lost.among:,} results fetched" if lost.among else "the query finds nothing"
    return f"still in the index, but {absent}" if lost.fate == "indexed" else absent


def _fate_rows(lost: Lost, titles: Mapping[str, str]) -> Iterator[Sequence[str]]:
    yield [document_name(lost.doc_id, titles), f"was at rank {lost.was}; {_fate(lost)}"]
    if lost.cause not in (None, "absent", "unknown"):
        yield ["", f"cause: {lost.cause}; it {lost.detail}"]
    for system, explanation in lost.explanations:
        yield ["", f"{system} {explanation}"]


def document_name(doc_id: str, titles: Mapping[str, str]) -> str:
    name = shorten(doc_id, LONGEST_TITLE)
    return f"{shorten(titles[doc_id], LONGEST_TITLE)} ({name})" if titles.get(doc_id) else name


def query_name(query_id: str, text: str, length: int = 100) -> str:
    return shorten(text, length) + ("" if text == query_id else f" ({shorten(query_id, length)})")


def _query(reason: Reason) -> str:
    return query_name(reason.query_id, reason.text)


def _scores(reason: Reason) -> str:
    return f"{reason.metric} {reason.scores[0]:.4f} to {reason.scores[1]:.4f}" if reason.scores else ""
