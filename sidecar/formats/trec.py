"""TREC's qrels and runs: fields apart by any white space, and comments that start a line with #."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

import polars as pl

from sidecar.errors import InputError
from sidecar.formats.source import LINE, Source, Table

QRELS_LINE = re.compile(r"\s*\S+\s+Q?[\d.]+\s+\S+\s+\S+\s*", re.I)
RUN_LINE = re.compile(r"\s*\S+\s+(Q?\d+)\s+\S+\s+\d+\s+\S+\s+\S.*|\s*\S+\s+Q0(\s+\S+){3,}\s*", re.I)

_BLOCK_BYTES = 8 * 1024**2
_QRELS = ("query_id", "iteration", "doc_id", "grade", "surplus")
_RUN = ("query_id", "iteration", "doc_id", "rank", "score")


def _blocks(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def _split(block: bytes, names: tuple[str, ...], line: int) -> pl.DataFrame:
    lines = pl.read_lines(block, row_index_name=LINE, row_index_offset=line)
    fields = pl.col("line").str.extract_all(r"[^ \t]+").list.to_struct(fields=names)
    return lines.select(LINE, fields).unnest("line")


def _fields(source: Source, names: tuple[str, ...], needed: int) -> Iterator[Table]:
    line = 1
    for block in _blocks(source.utf8):
        frame = _split(block, names, line)
        line += frame.height
        table = Table(source, frame.filter(~pl.col("query_id").str.starts_with("#")))
        table.refuse(
            table.frame.filter(pl.col(names[needed - 1]).is_null()),
            f"a field is missing: expected {' '.join(names[:needed])}",
        )
        yield table


def _unescaped(ids: pl.Series) -> pl.Series:
    escaped = ids.filter(ids.str.contains("%", literal=True)).unique()
    return ids.replace({text: unquote(text) for text in escaped}) if len(escaped) else ids


def read_qrels(source: Source) -> Table:
    frame = pl.concat(table.frame for table in _fields(source, _QRELS, 4))
    table = Table(source, frame.select(LINE, _unescaped(frame["query_id"]), "doc_id", "grade"))
    table.refuse(
        frame.filter(~pl.col("surplus").str.starts_with("#")),
        "there are more than the four fields of qrels: is this a run, or does an id hold a space?",
    )
    return table


def read_rankings(source: Source) -> pl.DataFrame:
    """Rankings in trec_eval's order: by falling score, then by falling id. The rank is ignored."""
    hits = pl.concat(
        table.frame.select("query_id", "doc_id", table.numbers(table.frame["score"], table.frame[LINE]))
        for table in _fields(source, _RUN, 5)
    )
    ranked = pl.col("doc_id").sort_by("score", "doc_id", descending=True).alias("doc_ids")
    rankings = hits.group_by("query_id", maintain_order=True).agg(ranked)
    return rankings.with_columns(_unescaped(rankings["query_id"]))


def refuse_spaced_ids(frame: pl.DataFrame) -> None:
    spaced = frame.filter(pl.col("doc_id").str.contains(r"\s"))
    if spaced.height:
        raise InputError(f"this format cannot hold the space in the id {spaced['doc_id'][0]!r}: write CSV")


def _as_fields(frame: pl.DataFrame) -> pl.DataFrame:
    """Make ids fit between spaces. A query's is escaped as in a URL, but a document's must match an index."""
    refuse_spaced_ids(frame)
    unfit = re.compile(r"\s|^#|%(?=[0-9A-Fa-f]{2})")
    escaped = {text: unfit.sub(lambda found: quote(found[0]), text) for text in frame["query_id"].unique()}
    return frame.with_columns(pl.col("query_id").replace(escaped))


def _lines(frame: pl.DataFrame, *fields: str | pl.Expr) -> bytes:
    chosen = _as_fields(frame).select(*fields)
    return chosen.write_csv(separator=" ", include_header=False, quote_style="never").encode()


def write_qrels(grades: pl.DataFrame) -> bytes:
    return _lines(grades, "query_id", pl.lit(0), "doc_id", "grade")


def write_run(hits: pl.DataFrame, name: str) -> bytes:
    """Scores fall strictly, so that every tool reads the order served."""
    score = (pl.len().over("query_id") + 1 - pl.col("rank")).alias("score")
    tag = pl.lit("_".join(name.split()) or "run").alias("tag")
    return _lines(hits, "query_id", pl.lit("Q0"), "doc_id", "rank", score, tag)
