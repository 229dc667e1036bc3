"""Reading a collection's documents, one at a time."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from sidecar.formats.columns import USUAL_NAMES, simplify
from sidecar.formats.delimited import find_separator, split_rows
from sidecar.formats.grid import HEADER_WITHIN, find_header
from sidecar.formats.options import DEFAULTS, FileOptions
from sidecar.formats.records import decode_lines, to_cell
from sidecar.formats.source import Source, extension
from sidecar.formats.text import stream_lines
from sidecar.model import Json

_ID_NAMES = ["id", *map(simplify, USUAL_NAMES["doc_id"].split())]


def read_documents(path: Path, options: FileOptions = DEFAULTS) -> Iterator[tuple[str, Json]]:
    """Each document's id and source, from a BEIR folder or a JSON Lines or CSV file."""
    if path.is_dir():
        packed = path / "corpus.jsonl.gz"
        path = packed if packed.exists() else path / "corpus.jsonl"
    source = Source(path, options)
    lines = stream_lines(path, options.encoding)
    records = _rows(source, lines) if extension(path) in (".csv", ".tsv") else decode_lines(source, lines)
    id_name = None
    for line, record in records:
        id_name = id_name or _id_name(source, record, line)
        doc_id = to_cell(record.get(id_name))
        if doc_id is None:
            raise source.error(f"the document has no {id_name}", line)
        # Elasticsearch refuses _id inside a source.
        record.pop("_id", None)
        yield doc_id, record
    if id_name is None:
        raise source.error("there are no documents in it")


def _id_name(source: Source, record: Json, line: int) -> str:
    chosen = source.options.columns.get("doc_id")
    present = {simplify(name): name for name in sorted(record, key=lambda name: name == "_id")}
    for name in [simplify(chosen), *_ID_NAMES] if chosen else _ID_NAMES:
        if name in present:
            return present[name]
    raise source.error(
        "the document has no id: call its field _id or id, or name it under [files.columns]", line
    )


def _rows(source: Source, lines: Iterator[str]) -> Iterator[tuple[int, Json]]:
    head = list(islice(lines, HEADER_WITHIN))
    split = split_rows(source, chain(head, lines), find_separator(source, head))
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in split if "".join(cells).strip())
    top = list(islice(rows, HEADER_WITHIN))
    header_line, names = find_header(source, top) if top else (0, [])
    for line, cells in chain(top, rows):
        if line > header_line:
            if any(cells[len(names) :]):
                raise source.error(
                    "there are more cells than columns: quote a cell that holds the separator", line
                )
            yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
