import gzip
from pathlib import Path

import polars as pl
import pytest

from sidecar.errors import InputError
from sidecar.formats.batches import read_batches
from sidecar.formats.documents import read_documents
from sidecar.formats.io import text
from sidecar.formats.readers import read_table
from sidecar.formats.tables.options import FileOptions


def test_a_beir_folder_keeps_types_and_drops_the_id_from_the_source(write):
    write("beir/corpus.jsonl", '\ufeff{"id": 9, "_id": "007", "tags": ["a"]}\n\n{"_id": 8, "year": 1999}\n')
    assert list(read_documents(Path("beir"))) == [("007", {"id": 9, "tags": ["a"]}), ("8", {"year": 1999})]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
def test_a_gzipped_csv(encoding):
    content = "\ufeff" * (encoding == "utf-16-be") + 'Catalogue\r\nSKU;title;price\r\n007;"Café\nset";\r\n'
    Path("shop.csv.gz").write_bytes(gzip.compress(content.encode(encoding)))
    assert list(read_documents(Path("shop.csv.gz"))) == [("007", {"SKU": "007", "title": "Café\nset"})]


def test_a_json_list(write):
    path = write("shop.json", '[\n  {"id": 7, "tags": ["a"]},\n  {"title": "tea"}\n]')
    documents = read_documents(path)
    assert next(documents) == ("7", {"id": 7, "tags": ["a"]})
    with pytest.raises(InputError, match="entry 2: the document has no id"):
        next(documents)


def test_the_id_column_can_be_named(write):
    path = write("shop.jsonl", '{"id": 1, "ean": "40"}\n')
    assert next(read_documents(path, FileOptions(columns={"doc_id": "ean"})))[0] == "40"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"id": 1}\n{"a": 2}\n', "line 2: the document has no id"),
        ('{"a": 1}', "line 1"),
        ("", "no documents"),
    ],
)
def test_a_fault_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_documents(write("shop.jsonl", content)))


@pytest.mark.parametrize(
    ("name", "header", "row", "fault"),
    [
        ("log.csv", "Export\r\n\r\nquery;n\r\n", '"té\r\n{}";1\r\n', "a;1;2"),
        ("log.csv", "query,n\n", "tea {},1\n", "a,1,2"),
        ("log.jsonl", "", '{{"query": "tea", "n": {}}}\n', "{"),
    ],
)
def test_batches_equal_the_whole_table(write, monkeypatch, name, header, row, fault):
    monkeypatch.setattr(text, "BLOCK_BYTES", 500)
    content = header + "".join(map(row.format, range(200)))
    batches = [table.frame for table in read_batches(write(name, content))]
    assert len(batches) > 2
    assert pl.concat(batches).equals(read_table(Path(name)).frame)
    with pytest.raises(InputError, match=f"line {len(content.splitlines()) + 1}: "):
        list(read_batches(write(name, content + fault)))


def test_batches_of_parquet():
    pl.DataFrame({"query": "tea", "n": range(300_000)}).write_parquet("log.parquet")
    batches = [table.frame for table in read_batches(Path("log.parquet"))]
    assert len(batches) > 1
    assert pl.concat(batches).equals(read_table(Path("log.parquet")).frame)


def test_many_flat_json_lines_read_as_a_few_do(write):
    few = '{"id": "007", "n": 1.0, "ok": true}\n{"id": 9007199254740993, "n": 0.5, "note": ""}\n'
    expected = read_table(write("few.jsonl", few)).frame
    many = read_table(write("many.jsonl", few * 600)).frame
    assert many.select(expected.columns).head(2).equals(expected)
    with pytest.raises(InputError, match="line 1201: "):
        read_table(write("many.jsonl", few * 600 + '{"id": }'))
