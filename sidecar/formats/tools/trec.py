"""TREC's qrels and runs: fields separated by any white space, and comments that start a line with #."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from sidecar.background import results_in_order
from sidecar.errors import InputError
from sidecar.formats.tables.delimited import split_cells
from sidecar.formats.tables.layouts import plain_grades
from sidecar.formats.tables.source import LINE, InputFile, TextTable, text_schema
from sidecar.model import Judgments, Run
from sidecar.spelling import visible

QRELS_LINE = re.compile(r"\s*\S+\s+(Q?0\s+\S+\s+\S+|Q?[\d.]+\s+\S+\s+L?[-\d.]+)\s*", re.I)
RUN_LINE = re.compile(r"\s*\S+\s+(Q?\d+)\s+\S+\s+\d+\s+\S+\s+\S.*|\s*\S+\s+Q0(\s+\S+){3,}\s*", re.I)

_UNSAFE = re.compile(r"\s|^#|%(?=[0-9A-Fa-f]{2})")
_QRELS = ("query_id", "iteration", "doc_id", "grade")
_RUN = ("query_id", "iteration", "doc_id", "rank", "score")
_HIT = ("query_id", "doc_id", "score")
_TIDY_RUN = pl.Schema({**text_schema(_RUN), "rank": pl.Int32(), "score": pl.Float64()})


def _fields(source: InputFile, block: bytes, lines_above: int, needed: tuple[str, ...]) -> TextTable:
    """The needed fields as text, and `surplus`: the one after them."""
    tidy = block.replace(b"\t", b" ")
    while b"  " in tidy:
        tidy = tidy.replace(b"  ", b" ")
    tidy = tidy.replace(b"\n ", b"\n").removeprefix(b" ")
    frame = split_cells(tidy, " ", None, text_schema((*needed, "surplus")))
    frame = frame.with_columns(pl.col(LINE) + lines_above).filter(~pl.col("query_id").str.starts_with("#"))
    table = TextTable(source, frame)
    incomplete = frame.filter(pl.col(needed[-1]).is_null())
    table.refuse(incomplete, f"a field is missing: expected {' '.join(needed)}")
    return table


def _escape(query_id: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0]), query_id)


def _unescape(field: str) -> str:
    """Only what `_escape` writes is undone. Any other percent sign is part of the id."""
    return unquote(field) if _escape(unquote(field)) == field else field


def _unescaped(ids: pl.Series) -> pl.Series:
    escaped = ids.filter(ids.str.contains("%", literal=True)).unique()
    return ids.replace({text: _unescape(text) for text in escaped}) if len(escaped) else ids


def read_qrels(source: InputFile) -> TextTable:
    frame = _fields(source, source.utf8, 0, _QRELS).frame
    table = TextTable(source, frame.select(LINE, _unescaped(frame["query_id"]), "doc_id", "grade"))
    table.refuse(
        frame.filter(~pl.col("surplus").str.starts_with("#")),
        "there are more than the four fields of qrels: is this a run, or does an id contain a space?",
    )
    return table


def read_rankings(source: InputFile) -> pl.DataFrame:
    """Rankings in trec_eval's order: by falling score, then by falling id. The rank is ignored."""
    parts, unfinished = [], _TIDY_RUN.to_frame().select(_HIT)
    for block in _hits(source):
        hits = pl.concat([unfinished, block])
        ranked = _rank(hits)
        # The block's last query may go on in the next.
        finished = max(1, ranked.height - 1)
        parts.append(ranked.head(finished))
        unfinished = hits.tail(int(ranked["doc_ids"][finished:].list.len().sum()))
        if not ranked["query_id"].is_unique().all():
            break
    rankings = _with_plain_ids(pl.concat([*parts, _rank(unfinished)]))
    if rankings.is_empty():
        raise source.error("there are no rankings in it")
    if rankings["query_id"].is_unique().all():
        return rankings
    # A query's lines are rarely apart. Reading such a file again spares all others from keeping their scores.
    by_query = _with_plain_ids(pl.concat(_hits(source))).group_by("query_id", maintain_order=True).all()
    return _rank(by_query.explode("doc_id", "score"))


def _with_plain_ids(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(query_id=visible(pl.lit(_unescaped(frame["query_id"]))))


def _hits(source: InputFile) -> Iterator[pl.DataFrame]:
    """The hits, one block at a time, so that the unused fields are never all in memory."""
    lines_above = 0
    for block, frame in results_in_order((partial(_split_tidy, block) for block in source.blocks()), ahead=2):
        lines = block.count(b"\n") if frame is None else frame.height
        if frame is None:
            table = _fields(source, block, lines_above, _RUN)
            # The rank is not used, but one that is no number shows that an id contains a space.
            table.numbers(table.frame["rank"], table.frame[LINE], ": does an id contain a space?")
            frame = table.frame.with_columns(table.numbers(table.frame["score"], table.frame[LINE]))
        lines_above += lines
        yield frame.select(_HIT)


def _split_tidy(block: bytes) -> tuple[bytes, pl.DataFrame | None]:
    """The block, and its fields if each line is a hit with single spaces, as in most runs."""
    try:
        frame = split_cells(block.replace(b"\t", b" "), " ", None, _TIDY_RUN)
    except pl.exceptions.ComputeError:
        return block, None
    has_comments = b"#" in block and frame["query_id"].str.starts_with("#").any()
    # A null shows spaces in a row, a blank line or a fault.
    is_tidy = not (has_comments or any(frame.null_count().row(0))) and frame["score"].is_finite().all()
    return block, frame if is_tidy else None


def _rank(hits: pl.DataFrame) -> pl.DataFrame:
    """One row for each stretch of hits of one query, with its `doc_ids` in order."""
    stretch = hits["query_id"].rle_id().alias("stretch")
    same_query = np.diff(stretch.to_numpy()) == 0
    score = hits["score"].to_numpy()
    rises, ties = same_query & (score[1:] > score[:-1]), same_query & (score[1:] == score[:-1])
    hits = hits.with_columns(stretch)
    # Runs are written best first, which leaves only the ties to sort.
    to_sort = same_query if rises.any() else ties
    if to_sort.any():
        rows = np.flatnonzero(np.append(to_sort, False) | np.append(False, to_sort))
        best_first = pl.arg_sort_by("stretch", "score", "doc_id", descending=[False, True, True])
        order = np.arange(hits.height)
        order[rows] = rows[hits[rows].select(best_first).to_series().to_numpy()]
        hits = hits.with_columns(pl.col("doc_id").gather(order))
    stretches = hits.set_sorted("stretch").group_by("stretch", maintain_order=True)
    return stretches.agg(pl.first("query_id"), doc_ids="doc_id").drop("stretch")


def refuse_spaced_ids(frame: pl.DataFrame) -> None:
    spaced = frame.filter(pl.col("doc_id").str.contains(r"\s"))
    if spaced.height:
        raise InputError(f"this format cannot hold the space in the id {spaced['doc_id'][0]!r}: write CSV")


def _lines(frame: pl.DataFrame, *fields: str | pl.Expr) -> bytes:
    """The fields separated by spaces. Query ids are escaped as in a URL; document ids must stay unchanged."""
    refuse_spaced_ids(frame)
    changed = (
        text for text in frame["query_id"].unique() if re.search(r"\s|^#", text) or _unescape(text) != text
    )
    escaped = {text: _escape(text) for text in changed}
    chosen = frame.with_columns(pl.col("query_id").replace(escaped)).select(*fields)
    return chosen.write_csv(separator=" ", include_header=False, quote_style="never").encode()


def write_qrels(judgments: Judgments) -> bytes:
    return _lines(plain_grades(judgments), "query_id", pl.lit(0), "doc_id", "grade")


def write_run(run: Run) -> bytes:
    """A TREC run whose scores fall strictly, so that every tool reads the same order."""
    score = (pl.len().over("query_id") + 1 - pl.col("rank")).alias("score")
    tag = pl.lit("_".join(run.name.split()) or "run").alias("tag")
    return _lines(run.hits(), "query_id", pl.lit("Q0"), "doc_id", "rank", score, tag)
