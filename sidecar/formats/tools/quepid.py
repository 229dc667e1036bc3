"""Quepid's exports: ratings, cases and books as JSON, and the CSV files with quotes of their own."""

import re
from dataclasses import replace

from sidecar.formats.tables import delimited
from sidecar.formats.tables.layouts import by_text
from sidecar.formats.tables.records import decode_json, entries, indented, table_from_records
from sidecar.formats.tables.source import LINE, InputFile, TextTable, text_schema
from sidecar.model import Json, Judgments

CSV_HEADERS = ("Team Name,Case Name,", "Snapshot Name,Snapshot Time,")
_KEPT = ("query", "query_text", "options", "doc_id", "ratings", "judgements")
_CELL = re.compile(r'"(?:[^"]|"")*+"(?=,|\r?$)|([^,\r\n]+)', re.M)


def read_json(source: InputFile) -> TextTable:
    listed = entries(source, decode_json(source), "query_doc_pairs", "queries")
    if not listed:
        return TextTable(source, text_schema(["query", "doc_id", "rating"]).to_frame().with_row_index(LINE))
    return replace(table_from_records(source, enumerate(map(_record, listed), 1)), raters="quepid")


def _record(entry: Json) -> Json:
    record = {key: entry[key] for key in _KEPT if key in entry}
    if "doc_id" in record:
        # A book in which nobody has judged yet is a blank sheet.
        record["rating"] = None
    if isinstance(votes := record.get("judgements"), list):
        # A book has one rating for each rater, but names only those who were signed in.
        votes = [vote for vote in votes if isinstance(vote, dict)]
        names = [vote.get("user_email") for vote in votes]
        record["judgements"] = [
            {
                "rating": None if vote.get("unrateable") else vote.get("rating"),
                "rater": name if name and names.count(name) == 1 else f"anonymous {place}",
                "reason": vote.get("explanation"),
            }
            for place, (vote, name) in enumerate(zip(votes, names, strict=True), 1)
        ]
    return record


def read_csv(source: InputFile) -> TextTable:
    """A CSV export. Quepid doubles every quote, but wraps only cells with a comma or a line break."""
    wrapped = _CELL.sub(lambda cell: f'"{cell[1]}"' if cell[1] else cell[0], source.text)
    return delimited.read(source.excerpt(wrapped))


def write(judgments: Judgments) -> bytes:
    queries = [{"query": text, "ratings": grades} for text, grades in by_text(judgments).items()]
    return indented({"queries": queries})
