"""A night as named parts, each a compressed Parquet table."""

from collections.abc import Iterator, Mapping
from io import BytesIO

import msgspec
import polars as pl

from sidecar.clicks.usability import Usability
from sidecar.history.night import Night, Record
from sidecar.model import RANKINGS, Judgments, Query, Run

SHOWN = "shown/"
"""Parts that only the page needs. Older records give them up."""

USABILITY_QUERIES = 100
COMPRESSION_LEVEL = 12


def pack(night: Night) -> dict[str, bytes]:
    packed = {}
    for name, table in _tables(night):
        content = BytesIO()
        table.rechunk().write_parquet(content, compression_level=COMPRESSION_LEVEL, statistics=False)
        packed[name] = content.getvalue()
    return packed


def unpack(record: Record, parts: Mapping[str, bytes]) -> Night:
    tables = {name: pl.read_parquet(content) for name, content in parts.items()}
    runs = {}
    for name, system in record.systems.items():
        rankings = tables[f"rankings/{name}"].hstack(tables[f"measurements/{name}"].drop("query_id"))
        runs[name] = Run(name, rankings, system.depth, system.provenance)
    usability = None
    if f"{SHOWN}overall" in tables:
        overall = tables[f"{SHOWN}overall"].row(0, named=True)
        usability = Usability(overall, *(tables[SHOWN + name] for name in ("by_day", "by_query", "failing")))
    return Night(
        record,
        runs,
        scores={name: tables[f"scores/{name}"] for name in runs},
        judgments=Judgments(tables["judgments"], _queries(tables["judgments/queries"])),
        queries=_queries(tables["queries"]),
        titles=dict(tables.get(f"{SHOWN}titles", pl.DataFrame()).iter_rows()),
        usability=usability,
    )


def _tables(night: Night) -> Iterator[tuple[str, pl.DataFrame]]:
    yield "judgments", night.judgments.grades
    for name, queries in {"queries": night.queries, "judgments/queries": night.judgments.queries}.items():
        yield name, pl.Series("query", list(map(msgspec.json.encode, queries)), pl.Binary).to_frame()
    for name, run in night.runs.items():
        # Latencies differ every night. Kept apart, they let unchanged rankings be stored once.
        yield f"rankings/{name}", run.rankings.select(RANKINGS.names())
        yield f"measurements/{name}", run.rankings.drop("doc_ids")
        yield f"scores/{name}", night.scores[name]
    if night.titles:
        yield f"{SHOWN}titles", pl.DataFrame({"id": list(night.titles), "title": list(night.titles.values())})
    if usability := night.usability:
        yield f"{SHOWN}overall", pl.DataFrame([usability.overall])
        yield f"{SHOWN}by_day", usability.by_day
        yield f"{SHOWN}by_query", usability.by_query.head(USABILITY_QUERIES)
        yield f"{SHOWN}failing", usability.failing.head(USABILITY_QUERIES)


def _queries(table: pl.DataFrame) -> tuple[Query, ...]:
    return tuple(map(msgspec.json.Decoder(Query).decode, table["query"]))
