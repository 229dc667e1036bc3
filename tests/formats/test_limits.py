import gzip
import json
import tracemalloc
import zipfile
from pathlib import Path

import polars as pl
import pytest
from xlsxwriter import Workbook

from sidecar.errors import InputError
from sidecar.formats.io import text
from sidecar.formats.readers import read_table
from sidecar.formats.runs import read_run
from sidecar.formats.tables.records import is_too_deep
from sidecar.formats.tables.source import MAX_CELLS
from sidecar.judgments.files import read_judgments


def test_a_file_over_the_size_limit_is_refused_unread():
    with Path("huge.run").open("wb") as file:
        file.truncate(text.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over 2 GiB"):
        read_run(Path("huge.run"))


@pytest.mark.parametrize("read", [text.read_bytes, lambda path: list(text.stream_blocks(path))])
def test_gzip_that_expands_too_far_is_refused(read):
    Path("bomb.gz").write_bytes(gzip.compress((b"a" * 1023 + b"\n") * 1024) * 100)
    with pytest.raises(InputError, match="over 200 times its size"):
        read(Path("bomb.gz"))


def test_a_workbook_that_expands_too_far_is_refused():
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(65 << 20))
    with pytest.raises(InputError, match="over 200 times its size"):
        read_judgments(Path("bomb.xlsx"))


@pytest.mark.parametrize(
    "content", [gzip.compress(b"1 0 a 1\n" * 99)[:-9], b"PAR1 cut short", b"\x81\x00\x8d"]
)
def test_a_damaged_file_is_refused(content):
    Path("damaged").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_judgments(Path("damaged"))


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(write, depth):
    with pytest.raises(InputError, match="nested over 100 levels"):
        read_judgments(write("deep.json", "[" * depth + "]" * depth))


@pytest.mark.parametrize(
    "content", ["query,docid" + ",x" * 1000, "".join(json.dumps({key: 1}) + "\n" for key in range(1001))]
)
def test_too_many_columns_are_refused(write, content):
    with pytest.raises(InputError, match="over 1,000 columns"):
        read_judgments(write("wide", content))


@pytest.mark.parametrize(
    ("value", "depth"), [([[1], [2], {"a": 3}], 2), (["[[[", '"{{{'], 1), (["\\", [["]]]"]]], 3)]
)
def test_depth_counts_only_brackets_outside_strings(value, depth):
    data = json.dumps(value).encode()
    assert (is_too_deep(data, depth - 1), is_too_deep(data, depth)) == (True, False)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_small_file_reserves_little_memory(pack):
    Path("small").write_bytes(pack(b"1 0 a 1\n"))
    tracemalloc.start()
    try:
        assert text.read_bytes(Path("small")) == b"1 0 a 1\n"
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


WIDE_HEADER = ["query", "docid", "rating", *(f"c{number}" for number in range(989)), "rater"]
ROWS = MAX_CELLS // len(WIDE_HEADER) + 500
"""Enough for a table that wide to pass the limit on cells."""


@pytest.mark.parametrize("query", ["q", '"q"', '"q\nr"'])
def test_columns_that_no_row_reaches_take_no_memory(write, query):
    rows = "".join(f"{query},{number},1\n" for number in range(ROWS))
    path = write("wide.csv", ",".join(WIDE_HEADER) + "\n" + rows)
    table = read_table(path)
    assert table.frame.width < 25
    assert "rater" in table.roles
    assert read_judgments(path).grades.height == ROWS


def test_a_wide_table_keeps_every_filled_cell(write):
    path = write("wide.csv", ",".join(WIDE_HEADER) + "\n" + "q,a,1\n" * 99 + "q,b,1" + "," * 990 + "Ann\n")
    assert read_table(path).frame["rater"].to_list() == [*[None] * 99, "Ann"]


def sparse_csv(path):
    path.write_text(",".join(WIDE_HEADER) + "\n" + "q,a,1\n" * ROWS + "q,b,1" + ",x" * 990)


def sparse_lines(path, value=1):
    path.write_text("".join(json.dumps({number % 999: value}) + "\n" for number in range(ROWS)))


def sparse_list(path):
    path.write_text(json.dumps([{number % 999: 1} for number in range(ROWS)]))


def sparse_parquet(path):
    pl.select(pl.repeat(None, ROWS, dtype=pl.Int8).alias(name) for name in WIDE_HEADER).write_parquet(path)


def sparse_workbook(path):
    with Workbook(path) as book:
        for sheet in (book.add_worksheet(), book.add_worksheet()):
            sheet.write_row(0, 0, WIDE_HEADER)
            sheet.write_row(9000, 0, ["q", "a", 1])


@pytest.mark.parametrize(
    "save",
    [
        sparse_csv,
        sparse_lines,
        lambda path: sparse_lines(path, []),
        sparse_list,
        sparse_parquet,
        sparse_workbook,
    ],
)
def test_a_small_file_of_very_many_blank_cells_is_refused(save):
    save(Path("sparse"))
    with pytest.raises(InputError, match=r"mostly blank|the sheets span over"):
        read_judgments(Path("sparse"))
