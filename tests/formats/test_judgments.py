import gzip
import logging
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from sidecar.errors import InputError
from sidecar.formats.tables.options import FileOptions
from sidecar.judgments.files import match_queries, merge_judgments, read_judgments
from sidecar.model import Judgments, Query

CLEAN = "query,docid,rating\nred shoes,00420,3\nred shoes,b,1.5\ncafé,c,0\n"
GRADES = [("red shoes", "00420", 3), ("red shoes", "b", 1.5), ("café", "c", 0)]


def read(content, name="judgments.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_judgments(Path(name), FileOptions(**options))


def grades(content, name="judgments.csv", **options):
    return read(content, name, **options).grades.rows()


AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("1.5", '"1,5"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case and spaces": CLEAN.replace("query,docid,rating", " Query , Doc ID ,RATING "),
    "title": "Ratings, spring\nQuery:,all\n\n" + CLEAN,
    "blank rows": CLEAN.replace("3\n", "3\n\n,,\n  \n"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "all quoted": "".join(f'"{line}" \n'.replace(",", '", "') for line in CLEAN.splitlines()),
    "other order": 'rating,notes,docid,query\n3,"a\nb",00420,red shoes\n1.5,27" tv,b,red shoes\n0,,c,café',
    "row numbers": "id,query,docid,rating\n1,red shoes,00420,3\n2,red shoes,b,1.5\n3,café,c,0\n",
    "columns about the product": "query,docid,rating,weight,tags,options\n"
    "red shoes,00420,3,2 kg,a,red\nred shoes,b,1.5,1 kg,b,red\ncafé,c,0,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "no header": CLEAN.partition("\n")[2],
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "no-break space": CLEAN.replace("red shoes,b", "red\u00a0shoes,b"),
    "repeated row": CLEAN + "café,c,0.0\n",
    "unjudged rows": CLEAN + "café,d,\ncafé,e,NULL\nkettle,,\nlamp\n",
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_csv_reads_the_same_however_it_was_saved(content):
    judgments = read(content)
    assert judgments.grades.rows() == GRADES
    graded = tuple(query for query in judgments.queries if query.id not in ("kettle", "lamp"))
    assert graded == (Query("red shoes", "red shoes"), Query("café", "café"))


def test_a_sheet_that_nobody_has_filled_in_is_pointed_out(caplog):
    assert grades("query,docid,rating\n") == []
    assert "there are no grades in" in caplog.text


@pytest.mark.parametrize("text", ["€5", "ÅÄÖ ß", "a–b", "œuf", "charset=windows-1252 é"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_short_file_is_decoded_right(text, encoding):
    assert grades(f"query,docid,rating\n{text},d,1\n".encode(encoding)) == [(text, "d", 1)]


def test_one_accent_late_in_a_large_file_decides_the_encoding():
    content = "query,docid,rating,notes\n" + f"a,d,1,{'x' * 1000}\n" * 11_000 + "café,d,1,\n"
    assert grades(content.encode("cp1252"))[-1] == ("café", "d", 1)


def test_another_encoding_can_be_named():
    content = "query,docid,rating\nчай,d,1\n".encode("cp1251")
    assert grades(content, encoding="cp1251") == [("чай", "d", 1)]
    with pytest.raises(InputError, match="'klingon' is not an encoding"):
        read(content, encoding="klingon")
    with pytest.raises(InputError, match=r"`files.encoding`"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize(
    "content",
    [
        "5 0 guide#install 1\n5 0 007 -2\n",
        "\ufeff5\tQ0\tguide#install\t1\r\n5\tQ0\t007\t-2",
        "# judged in May\n\n  5   0  guide#install \t 1  \n# more\n5 0.5 007 -2 # spam\n",
    ],
)
def test_qrels_keep_their_ids_and_have_no_texts(content):
    judgments = read(content, "qrels.txt")
    assert judgments.grades.rows() == [("5", "guide#install", 1), ("5", "007", -2)]
    assert judgments.queries == ()


def test_three_cells_between_tabs_are_not_taken_for_qrels():
    assert grades("iphone 12\td1\t2\n", "ratings.txt") == [("iphone 12", "d1", 2)]


def test_quotes_in_a_tsv_that_quotes_nothing_are_text():
    content = 'query\tdocid\trating\n"red" shoes\ta\t1\n"blue"\tb\t1\n'
    assert read(content, "j.tsv").query_ids.to_list() == ['"red" shoes', '"blue"']


def test_text_that_starts_like_a_compressed_stream_is_text():
    assert grades("x^2,d,1\n") == [("x^2", "d", 1)]


def test_queries_that_differ_in_case_are_two():
    assert grades("query,docid,rating\nPolish,a,1\npolish,b,1\n") == [("Polish", "a", 1), ("polish", "b", 1)]


def test_a_query_without_grades_is_kept_but_not_judged():
    judgments = read("query,docid,rating\nkettle,,\nlamp,a,0\n")
    assert [query.text for query in judgments.queries] == ["kettle", "lamp"]
    assert judgments.query_ids.to_list() == ["lamp"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "café,c,2\n", r"judgments.csv, line 5: 'c' has the grade 2 for 'café', but 0 at line 4"),
        (CLEAN + "café,d,good\n", r"line 5: the grade 'good' is not a number"),
        (CLEAN + "café,d,e\n", r"line 5: the grade 'e' is not a number"),
        (CLEAN + "café,d,NaN\n", r"line 5: the grade 'NaN' is not a number"),
        (CLEAN + 'café,d,"1,000"\n', r"line 5: '1,000' may have thousands or decimals"),
        (CLEAN + "café,d,2,5\n", r"line 5: there are more cells than columns"),
        (CLEAN + "Total,,4.5\n", r"line 5: there is a grade but no document id"),
        (CLEAN + ",d,1\n", r"line 5: there is a grade but no query"),
        (CLEAN + '"open,d,1\nx,e,1\n', r"line 5: a quote is not closed"),
        ('query,docid,rating\n"a\nb",c,1\nx,y,{z}\n', r"line 4: the grade '{z}'"),
        ("query,docid,rating,rating\na,b,1,2\n", r"line 1: two columns are called 'rating'"),
        (
            "query,docid,title\na,b,c\n",
            r"no grade column among query, docid, title: add grade=NAME to `files.columns`",
        ),
        ("query,docid,rank,score\na,b,1,2.5\n", "like a run"),
        ("1 Q0 a 1 2.5 tag\n", "this is a run"),
        ("1 0 a 1\n1 0 b 1\n1 0 c\n", "line 3: a field is missing"),
        ("1 0 a 1\n1 0 b 1\n1 0 c d 1\n", "line 3: there are more than the four fields"),
        ("qid,query,docid,rating\n1,a,d,1\n1,b,e,1\n", "line 3: the query '1' came earlier with other text"),
        ('{"query":"a","docid":"b","rating":1}\n{"query":\n', "line 2: "),
        ('[\n{"query":"a"},\n{"query":"b",}\n]', "line 3: JSON is malformed"),
        ("\n \n", "the file is empty"),
    ],
)
def test_a_fault_is_named_with_its_line(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"cannot read absent\.csv: No such file"):
        read_judgments(Path("absent.csv"))


def test_ids_that_look_damaged_are_pointed_out(caplog):
    read('{"query": "a", "docid": "b ", "rating": 1}\n{"query": "a", "docid": "1.23457E+12", "rating": 1}')
    assert "line 1: 'b ' has a space" in caplog.text
    assert "line 2: '1.23457E+12' looks like a long id that a spreadsheet rounded" in caplog.text


def test_columns_and_the_format_can_be_given():
    columns = {"query": "Suche", "doc_id": "Artikel", "grade": "Note"}
    assert grades("Mai\nSuche;Artikel;Note;rating\ntee;a;2;9\n", columns=columns) == [("tee", "a", 2)]
    assert grades("5 first a 1\n", "odd.txt", format="trec-qrels") == [("5", "a", 1)]
    with pytest.raises(InputError, match="did you mean 'trec-qrels'"):
        read(CLEAN, format="trec_qrels")


@pytest.mark.parametrize(
    ("names", "mapping", "expected"),
    [
        (["Exact", "Partial", "Irrelevant"], {}, [2, 1, 0]),
        (["E", "S", "C", "I"], {}, [3, 2, 1, 0]),
        (["TRUE", "false"], {}, [1, 0]),
        (["E", "s", "2"], {"e": 1, "S": 0.1}, [1, 0.1, 2]),
    ],
)
def test_named_grades(names, mapping, expected):
    content = "query,docid,label\n" + "".join(f"q,d{place},{name}\n" for place, name in enumerate(names))
    assert read(content, grades=mapping).grades["grade"].to_list() == expected


def test_a_misspelt_named_grade_is_the_one_reported():
    with pytest.raises(InputError, match="line 3: the grade 'Partail'"):
        read("query,docid,label\nq,a,Exact\nq,b,Partail\n")


@pytest.mark.parametrize(
    ("rule", "grade"), [(None, 1.5), ("median", 1.5), ("min", 0), ("max", 3), ("quepid", 1)]
)
def test_raters_are_merged(rule, grade):
    content = "query,docid,rating,judge\nq,d,3,a\nq,d,2,b\nq,d,1,c\nq,d,0,d\nq,d,0,d\n"
    assert grades(content, raters=rule) == [("q", "d", grade)]


def test_one_rater_may_not_disagree_with_themselves():
    with pytest.raises(InputError, match="line 3"):
        read("query,docid,rating,judge\nq,d,3,a\nq,d,2,a\n")


def test_a_column_for_each_rater(caplog):
    caplog.set_level(logging.INFO, "sidecar")
    content = "query,docid,Ann,Anonymous,Bo\nq,a,3,,2\nq,b,3,1,2\nq,c,,,\n"
    assert grades(content) == [("q", "a", 2.5), ("q", "b", 1)]
    assert "raters' grades: Ann, Anonymous, Bo" in caplog.text


def test_a_beir_folder_gives_grades_and_the_texts_of_judged_queries(write):
    write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\t007\t2\n")
    write("beir/queries.jsonl", '{"_id": "1", "text": "tea"}\n{"_id": "2", "text": "unjudged"}\n')
    judgments = read_judgments(Path("beir"))
    assert (judgments.grades.rows(), judgments.queries) == ([("1", "007", 2)], (Query("1", "tea"),))


def test_parquet_as_pandas_writes_it():
    frame = pl.DataFrame({"qid": [1, 1], "docno": [420.0, 7.0], "label": [2.0, float("nan")]})
    frame.write_parquet("judgments.parquet")
    assert read_judgments(Path("judgments.parquet")).grades.rows() == [("1", "420", 2)]


def test_parquet_with_text_as_bytes_and_a_duration():
    columns = {"query": [b"caf\xc3\xa9"], "docid": [b"SKU-1"], "rating": [2], "took": [timedelta(seconds=3)]}
    pl.DataFrame(columns | {"picture": [b"\xff"]}).write_parquet("judgments.parquet")
    assert read_judgments(Path("judgments.parquet")).grades.rows() == [("café", "SKU-1", 2)]


def test_grades_under_a_text_move_to_the_ids_that_have_it():
    judgments = Judgments.from_dict({"tea": {"a": 1}, "3": {"b": 2}, "other": {"c": 1}})
    queries = [Query("1", "tea"), Query("2", "tea", {"shop": "uk"}), Query("3", "lamp"), Query("4", "3")]
    matched = match_queries(judgments, queries)
    assert matched.grades.rows() == [("1", "a", 1), ("2", "a", 1), ("3", "b", 2), ("other", "c", 1)]


def test_merging_prefers_people_to_clicks_and_meets_texts_with_ids():
    clicks = read("query_id,query,docid,rating,source\n1,tea,a,0.4,clicks\n1,tea,b,0.2,clicks\n")
    sheet = read("query,docid,rating,title\ntea,a,3,Assam\ntea,c,,Cup\n")
    merged = merge_judgments([clicks, sheet, sheet])
    assert merged.grades.rows() == [("1", "b", 0.2, "clicks"), ("1", "a", 3, None)]
    assert merged.queries == (Query("1", "tea"),)


def test_merging_refuses_people_who_disagree():
    parts = [Judgments.from_dict({"q": {"d": grade}}) for grade in (1, 2)]
    with pytest.raises(InputError, match="give 'd' both 1 and 2 for 'q'"):
        merge_judgments(parts)
