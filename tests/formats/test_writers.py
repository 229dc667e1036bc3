import csv
import io
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from sidecar.errors import InputError
from sidecar.formats import writers
from sidecar.formats.judgments import write_judgments
from sidecar.formats.queries import read_queries, write_queries
from sidecar.formats.readers import READERS, RUN_FORMATS
from sidecar.formats.runs import read_run, write_run
from sidecar.formats.tables.delimited import to_csv
from sidecar.judgments.files import read_judgments
from sidecar.model import Judgments, Query, Run

IDS = ["TOOL4500", "faq.html", "https://shop.example/p?id=7%20", "00420", "guide#install"]
TEXTS = ["f# tutorial", "16:9 screen", '27" monitor', "c:\\temp", "Polish", "polish", "tea, <green> & 茶"]
RICH = (Query("1", "tea", {"size": [1, 2]}, ("a,b", "c"), 2.5), Query("2", "lamp"))
TABLES = ["csv", "tsv", "xlsx", "parquet", "jsonl", "json", "csv.gz"]


def test_every_format_that_is_written_is_read_and_every_loss_has_words():
    for formats in writers.WRITERS.values():
        assert set(formats) <= {*READERS, *RUN_FORMATS}
        assert {loss for writer in formats.values() for loss in writer.loses} <= set(writers.Loss)


@pytest.mark.parametrize("format", writers.WRITERS["judgments"])
def test_ids_texts_and_grades_survive_every_format(format):
    grades = {text: {doc_id: place - 1 for place, doc_id in enumerate(IDS)} for text in TEXTS}
    judgments = Judgments(Judgments.from_dict(grades).grades, tuple(Query(text, text) for text in TEXTS))
    writers.write("judgments", judgments, Path("out"), format, "shop")
    back = read_judgments(Path("out"))
    texts = {query.id: query.text for query in back.queries}
    assert [
        (texts.get(query, query), *rest) for query, *rest in back.grades.rows()
    ] == judgments.grades.rows()


@pytest.mark.parametrize("format", writers.WRITERS["queries"])
def test_texts_survive_every_format(format):
    write_queries([Query(text, text) for text in TEXTS], Path("out"), format)
    assert [query.text for query in read_queries(Path("out"))] == TEXTS


@pytest.mark.parametrize("format", writers.WRITERS["run"])
def test_rankings_survive_every_format(format):
    rankings = dict.fromkeys(TEXTS, IDS)
    write_run(Run.from_dict("run", rankings), Path("out"), format)
    assert read_run(Path("out")).to_dict() == rankings


@pytest.mark.parametrize("ending", TABLES)
def test_tables_lose_nothing(ending, caplog):
    grades = Judgments.from_dict({"1": {"a": 0.1, "b": -2}}).grades.with_columns(
        source=pl.Series(["clicks", None])
    )
    path = Path(f"out.{ending}")
    write_judgments(Judgments(grades, RICH), path)
    back = read_judgments(path)
    assert (back.grades.rows(), back.queries) == (grades.rows(), RICH)
    write_queries(RICH, path)
    assert read_queries(path) == RICH
    assert not caplog.text


def test_a_csv_starts_as_quepid_imports_it_and_keeps_other_columns():
    grades = Judgments.from_dict({"tea": {"a": 3}}).grades.with_columns(clicks=7)
    write_judgments(Judgments(grades, (Query("tea", "tea"),)), Path("out.csv"))
    assert Path("out.csv").read_text() == "query,docid,rating,clicks\ntea,a,3,7\n"


@pytest.mark.parametrize(
    ("format", "losses"),
    [
        ("trec-qrels", "texts params tags weights ungraded fractions"),
        ("quepid", "ids params tags weights"),
        ("rank-eval", "tags weights rounds"),
        ("ranklib", "params tags ungraded"),
    ],
)
def test_what_a_format_cannot_hold_is_said(format, losses, caplog):
    judgments = Judgments(Judgments.from_dict({"1": {"a": 1.5}}).grades, RICH)
    writers.write("judgments", judgments, Path("out"), format, "shop")
    assert caplog.messages == [
        f"out: {format} cannot hold {writers.Loss[loss.upper()]}" for loss in losses.split()
    ]


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("trec-qrels", "cannot hold the space in the id 'a b'"),
        ("ranklib", "cannot hold the space"),
        ("rank-eval", "--index"),
        ("quepid", "'1' and '2' have the same text"),
        ("workbench", "'1' and '2' have the same text"),
        ("trec-run", "cannot write judgments as 'trec-run'"),
        (None, r"end its name in one of \.csv"),
    ],
)
def test_what_cannot_be_written_leaves_the_file_alone(write, format, message):
    path = write("out", "precious")
    grades = Judgments.from_dict({"1": {"a b": 1}, "2": {"c": 1}}).grades
    with pytest.raises(InputError, match=message):
        write_judgments(Judgments(grades, (Query("1", "tea"), Query("2", "tea"))), path, format)
    assert path.read_text() == "precious"


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("=+-@'\" ,;|\t\r\naé1", min_size=1).filter(str.strip), min_size=1, unique=True))
@example(["=SUM(A1)", "'=x", " =x", "-5", "a ", "a '", "'", "\t@x", "a\r\nb", "query"])
def test_text_in_a_csv_is_no_formula_and_reads_back(texts):
    queries = tuple(Query(text, text) for text in texts)
    for name, separator in (("out.csv", ","), ("out.tsv", "\t")):
        write_queries(queries, Path(name))
        rows = csv.reader(io.StringIO(Path(name).read_bytes().decode(), newline=""), delimiter=separator)
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
        assert read_queries(Path(name)) == queries


def test_headers_are_guarded_and_numbers_are_not():
    assert to_csv(pl.DataFrame({"=a": ["-x"], "b": [-1.5]})) == "'=a,b\n'-x,-1.5\n"


def test_a_very_small_weight_reads_back_from_ranklib():
    queries = (Query("1", "tea", weight=0.00001),)
    write_judgments(Judgments(Judgments.from_dict({"1": {"a": 1}}).grades, queries), Path("out"), "ranklib")
    assert read_judgments(Path("out")).queries == queries


def test_named_grades_are_written_as_numbers_and_nothing_more(write):
    write_judgments(read_judgments(write("in.csv", "query,docid,rating\ntea,a,yes\n")), Path("out.csv"))
    assert Path("out.csv").read_text() == "query,docid,rating\ntea,a,1\n"
