"""The result of `ratings`."""

from collections.abc import Iterator
from dataclasses import dataclass

from sidecar.judgments.agreement import Agreement, RatingSummary
from sidecar.model import Json
from sidecar.reports.blocks import JSON_FORMAT, Block, Line, Report, Table, cell
from sidecar.wording import counted, shorten

MOST_ROWS = 30
MOST_CONFUSION_TABLES = 3
MOST_GRADES = 11
MOST_DISPUTES = 10


@dataclass(frozen=True)
class RatingsReport(Report):
    """`texts` are those of the queries, by id."""

    summary: RatingSummary
    texts: dict[str, str]

    def blocks(self) -> Iterator[Block]:
        summary = self.summary
        rows = [
            [one.rater, one.source, f"{one.ratings:,}", f"{one.queries:,}", f"{one.mean_grade:.2f}"]
            for one in summary.raters[:MOST_ROWS]
        ]
        yield Table("", ["Rater", "Source", "Ratings", "Queries", "Mean grade"], rows, labels=2)
        if not summary.agreements:
            yield Line("No two raters graded the same pair, so agreement cannot be measured.", "quiet")
            return
        yield agreement_table(summary.agreements[:MOST_ROWS])
        yield Line("Leniency is how much higher the second rater grades, on average.", "quiet")
        if max(len(summary.raters), len(summary.agreements)) > MOST_ROWS:
            yield Line(f"Each table shows its first {MOST_ROWS} rows. The JSON report has all.", "quiet")
        if summary.alpha is not None:
            yield Line(f"Krippendorff's alpha among people: {summary.alpha:.2f}.")
        for agreement in summary.agreements[:MOST_CONFUSION_TABLES]:
            yield from confusion_table(agreement)
        if summary.disputes.height:
            yield from self._disputes()

    def json(self) -> Json:
        summary = self.summary
        return {
            "format": JSON_FORMAT,
            "raters": summary.raters,
            "agreement": summary.agreements,
            "alpha": summary.alpha,
            "disputes": summary.disputes.to_dicts(),
        }

    def _disputes(self) -> Iterator[Block]:
        disputes = self.summary.disputes
        rows = [
            [shorten(self.texts.get(query_id, query_id)), shorten(doc_id), shorten(listed(ratings))]
            for query_id, doc_id, _, ratings in disputes.head(MOST_DISPUTES).iter_rows()
        ]
        yield Table("Widest disputes", ["Query", "Document", "Grades"], rows, labels=3)
        yield Line(
            f"People differ on {counted(disputes.height, 'pair')}. "
            "The option `disputes` writes them to a sheet."
        )


def listed(ratings: list[Json]) -> str:
    """Such as "ann: 3, bo: 0"."""
    return ", ".join(f"{rating['rater']}: {rating['grade']:g}" for rating in ratings)


def agreement_table(agreements: list[Agreement]) -> Table:
    columns = ["First", "Second", "Pairs", "Same grade", "Kappa", "Weighted kappa", "Leniency"]
    rows = [
        [
            *one.raters,
            f"{one.pairs:,}",
            f"{one.exact:.0%}",
            cell(one.kappa, "z.2f"),
            cell(one.weighted_kappa, "z.2f"),
            f"{one.leniency:+z.2f}",
        ]
        for one in agreements
    ]
    return Table("Agreement", columns, rows, labels=2)


def confusion_table(agreement: Agreement) -> Iterator[Table]:
    """Nothing where the grades are too many for a table."""
    counts = {(first, second): count for first, second, count in agreement.confusion}
    grades = sorted({grade for both in counts for grade in both})
    if len(grades) <= MOST_GRADES:
        rows = [[f"{row:g}", *(f"{counts.get((row, column), 0):,}" for column in grades)] for row in grades]
        title = "Pairs by the grade of {} (rows) and of {} (columns)".format(*agreement.raters)
        yield Table(title, ["Grade", *(f"{grade:g}" for grade in grades)], rows)
