"""RankLib's judgment lists: `GRADE qid:N FEATURES # DOCUMENT`, with the queries' texts in comments."""

import re
from collections.abc import Iterator

from sidecar.formats.tables.layouts import by_query
from sidecar.formats.tables.records import table_from_records
from sidecar.formats.tables.source import InputFile, TextTable
from sidecar.formats.tools.trec import refuse_spaced_ids
from sidecar.model import Json, Judgments

JUDGMENT = re.compile(r"\s*(\S+)\s+qid:([^\s#]++)[^#]*+(?:#\s*(?:docid\s*=\s*(\S+)|(\S+)(.*)))?")
QUERY = re.compile(r"\s*#\s*qid:([^\s:]+):(.*)")
_SPREADSHEET_ERROR = re.compile(r"\s*#[A-Z/0]+[!?]?\s+qid:")
_WEIGHTED = re.compile(r"(.*)\*(\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def read(source: InputFile) -> TextTable:
    lines = source.lines()
    declared = {found[1]: _query(found[2].strip()) for _, line in lines if (found := QUERY.match(line))}
    rows = list(_judgments(source, lines))
    remarks: dict[str, set[str]] = {}
    for _, row in rows:
        remarks.setdefault(row["query_id"], set()).add(row.pop("remark"))
    # Quepid declares no queries, and repeats the text after each document. Other tools put a title there.
    if not declared and all(len(texts) == 1 for texts in remarks.values()):
        declared = {query_id: {"query": texts.pop()} for query_id, texts in remarks.items()}
    records = ((number, row | declared.get(row["query_id"], {})) for number, row in rows)
    return table_from_records(source, records, "line")


def _query(text: str) -> Json:
    weighted = _WEIGHTED.fullmatch(text)
    return {"query": weighted[1], "weight": weighted[2]} if weighted else {"query": text}


def _judgments(source: InputFile, lines: list[tuple[int, str]]) -> Iterator[tuple[int, Json]]:
    for number, line in lines:
        if not line.strip() or (line.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(line)):
            continue
        found = JUDGMENT.match(line)
        if not found or not (found[3] or found[4]):
            raise source.error("expected GRADE qid:N # DOCUMENT", number)
        doc_id = found[3] or found[4]
        remark = (found[5] or "").strip()
        yield number, {"query_id": found[2], "doc_id": doc_id, "grade": found[1], "remark": remark}


def write(judgments: Judgments) -> bytes:
    """A judgment list. RankLib needs numeric ids, so queries that have other ids are numbered."""
    refuse_spaced_ids(judgments.grades)
    groups = [(query, grades) for query, grades in by_query(judgments) if grades]
    numbered = all(query.id.isdecimal() for query, _ in groups)
    header, body = [], []
    for place, (query, grades) in enumerate(groups, 1):
        number = query.id if numbered else place
        header.append(f"# qid:{number}: {' '.join(query.text.split())}*{query.weight:.15g}\n")
        body += [f"{grade}\tqid:{number}\t# {doc_id}\n" for doc_id, grade in grades.items()]
    return "".join([*header, "\n", *body]).encode()
