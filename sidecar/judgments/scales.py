"""The scale of a set of grades, and the check that several files share one."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.tables.columns import NAMED_TOP
from sidecar.judgments.resolve import SOURCE, graded, with_details
from sidecar.model import FILE, Judgments
from sidecar.wording import shorten

USUAL_TOP_GRADE = 3
# A file with fewer grades may lack the top grade of its scale by chance, or the whole upper half.
FEW_FOR_TOP_GRADE = 20
FEW_FOR_UPPER_HALF = 50

# Ratings by a model or from the page state their scale, whether or not the rater used its top grade.
_REACH = pl.max_horizontal("grade", pl.col("top_grade").cast(pl.Float64, strict=False).fill_nan(None))


@dataclass(frozen=True)
class Scale:
    """How the ratings of one file are graded. `example` names a pair that has the highest grade.

    Where the grades are usual names, such as yes and no, `is_named` is true and `top` is certain.
    """

    name: str
    top: float
    count: int
    example: str
    is_named: bool
    from_clicks: bool


def scale_of(judgments: Judgments) -> Scale | None:
    """None where there is no grade above 0. Marks are on no scale."""
    rows = with_details(graded(judgments.every_rating), "top_grade", FILE)
    sources = set(rows.select(pl.col("source").unique()).select(SOURCE).to_series())
    if "mark" in sources:
        rows = rows.filter(SOURCE != "mark")
    top = rows.select(_REACH.max()).item()
    if top is None or top <= 0:
        return None
    highest = rows.row(rows["grade"].arg_max() or 0, named=True)
    named_top = highest.get(NAMED_TOP)
    top = max(top, named_top or 0)
    from_clicks = sources == {"clicks"}
    doc_id, query_id = shorten(highest["doc_id"]), shorten(highest["query_id"])
    return Scale(
        name=highest[FILE] or "one set of judgments",
        top=max(top, USUAL_TOP_GRADE) if from_clicks else top,
        count=rows.height,
        example=f"{doc_id!r} has {highest['grade']:g} for {query_id!r}",
        is_named=top == named_top,
        from_clicks=from_clicks,
    )


def top_grade(judgments: Judgments | None) -> int:
    """The highest whole grade of the scale that the judgments use."""
    scale = judgments and scale_of(judgments)
    return ceil(scale.top) if scale else USUAL_TOP_GRADE


def require_one_scale(scales: Sequence[Scale]) -> None:
    """Refuse files, in the order listed, of which one reaches beyond the scale of another."""
    if not scales:
        return
    highest = max(scales, key=lambda scale: scale.top)
    for place, scale in enumerate(scales):
        if scale.top == highest.top:
            continue
        is_smaller = scale.count <= highest.count
        fix = "correct the grades that are on the wrong scale"
        if scale.is_named:
            differs = True
            fix = "give each named grade a number on the longer scale in `files.grades`"
        elif highest.top > 2 * scale.top:
            comes_later = place > scales.index(highest)
            differs = not (comes_later and is_smaller and scale.count < FEW_FOR_UPPER_HALF)
            fix += f", or give {scale.name} a column top_grade of {highest.top:g} if both use that scale"
        else:
            sets_the_scale = place == 0 and not is_smaller and scale.count >= FEW_FOR_TOP_GRADE
            differs = sets_the_scale and not (scale.from_clicks or highest.from_clicks)
            fix += f", or list {highest.name} first if both use its scale"
        if differs:
            raise InputError(
                f"{scale.name} is graded 0 to {scale.top:g}, but {highest.name} is graded "
                f"0 to {highest.top:g} ({highest.example}): {fix}"
            )
