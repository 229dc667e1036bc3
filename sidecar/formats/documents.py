"""Reading a collection's documents, one at a time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from sidecar.formats.batches import read_batches
from sidecar.formats.io.text import stream_lines
from sidecar.formats.tables.columns import USUAL_NAMES, find_columns
from sidecar.formats.tables.options import DEFAULTS, FileOptions
from sidecar.formats.tables.records import decode_json, decode_lines, entries, to_cell
from sidecar.formats.tables.source import LINE, InputFile, extension
from sidecar.model import Json

_ID_NAMES = ["id", *USUAL_NAMES["doc_id"].split()]


def read_documents(path: Path, options: FileOptions = DEFAULTS) -> Iterator[tuple[str, Json]]:
    """Each document's id and source, from a BEIR folder, JSON or a table."""
    if path.is_dir():
        packed = path / "corpus.jsonl.gz"
        path = packed if packed.exists() else path / "corpus.jsonl"
    source = InputFile(path, options)
    unit, records = _records(source)
    id_name = None
    for place, record in records:
        id_name = id_name or _id_name(source, record)
        if id_name is None:
            fix = "call it _id or id, or name it under [files.columns]"
            raise source.error(f"the document has no id: {fix}", place, unit)
        doc_id = to_cell(record.get(id_name))
        if doc_id is None:
            raise source.error(f"the document has no {id_name}", place, unit)
        # Elasticsearch refuses _id inside a source.
        record.pop("_id", None)
        yield doc_id, record
    if id_name is None:
        raise source.error("there are no documents in it")


def _records(source: InputFile) -> tuple[str, Iterator[tuple[int, Json]]]:
    """What the records' numbers count, and the records. Only a JSON list is read whole."""
    if extension(source.path) not in (".jsonl", ".ndjson", ".json"):
        return "line", _rows(source)
    lines = stream_lines(source.path, source.options.encoding)
    first = next(lines, "")
    if first.lstrip().startswith("["):
        return "entry", enumerate(entries(source, decode_json(source)), 1)
    return "line", decode_lines(source, chain([first], lines))


def _id_name(source: InputFile, record: Json) -> str | None:
    chosen = source.options.columns.get("doc_id")
    names = [chosen, *_ID_NAMES] if chosen else _ID_NAMES
    # `_id` and `id` are one name to `find_columns`, which keeps their order.
    found = find_columns(sorted(record, key=lambda name: name != "_id"), names)
    return found[0] if found else None


def _rows(source: InputFile) -> Iterator[tuple[int, Json]]:
    for table in read_batches(source.path, source.options, ("title", "name", "description")):
        names = table.frame.columns
        for row in table.frame.iter_rows():
            record = {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}
            yield record.pop(LINE), record
