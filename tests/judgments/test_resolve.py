from pathlib import Path

import pytest

from sidecar.errors import InputError
from sidecar.judgments.files import merge_judgments, read_judgments

HEADER = "query,docid,rating,rater,source,settled\n"


@pytest.fixture
def merged(write):
    def merge(*contents):
        paths = [write(f"file{place}.csv", content) for place, content in enumerate(contents, 1)]
        return merge_judgments([read_judgments(path) for path in paths])

    return merge


def graded(grades, prefix):
    return "query,docid,rating\n" + "".join(f"q,{prefix}{n},{grade}\n" for n, grade in enumerate(grades))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["3,ann,,", "0,gpt,model,"], (3,)),
        (["0,ann,person,", "3,gpt,Model,", "2,,clicks,", "1,,mark,"], (0,)),
        (["2,gpt,model,", "3,,clicks,"], (2, "model")),
        (["2,gpt,model,", "1,other,model,"], (1.5, "model")),
        (["3,,clicks,", "1,,mark,"], (3, "clicks")),
        (["3,,,", "0,,mark,"], (3,)),
        (["1,,mark,"], (1, "mark")),
        (["3,ann,catalogue team,", "0,bo,,"], (1.5,)),
        (["3,ann,,", "0,bo,,", "2,ann,,yes"], (2,)),
        (["3,ann,,", "0,gpt,model,yes"], (3,)),
        ([",ann,,yes", "1,gpt,model,"], (1, "model")),
    ],
)
def test_the_best_source_counts_in_one_file_or_several_in_any_order(merged, rows, expected):
    lines = [f"q,d,{row}\n" for row in rows]
    for order in (lines, lines[::-1]):
        assert merged(HEADER + "".join(order)).grades.rows() == [("q", "d", *expected)]
        assert merged(*(HEADER + line for line in order)).grades.rows() == [("q", "d", *expected)]


def test_each_rater_has_one_vote_however_the_files_are_cut(merged):
    ann_and_bo = HEADER + "q,d,3,ann,,\nq,d,3,bo,,\n"
    assert merged(ann_and_bo, HEADER + "q,d,0,cy,,\n", ann_and_bo).grades.rows() == [("q", "d", 2)]


def test_a_rater_who_differs_between_files_is_named(merged):
    with pytest.raises(InputError, match="both 3 and 2 for 'q': both are by 'ann'"):
        merged(HEADER + "q,d,3,ann,,\n", HEADER + "q,d,2,ann,,\n")


def test_a_book_keeps_quepids_rule_beside_another_file(merged):
    judgments = merged("query,docid,Ann,Bo,Cy\nq,a,3,3,0\n", HEADER + "q,b,3,x,,\nq,b,3,y,,\nq,b,0,z,,\n")
    assert judgments.grades["grade"].to_list() == [0, 2]


@pytest.mark.parametrize(
    ("first", "second", "tops"),
    [
        ([0, 1, 2] * 40, [0, 5, 10], (2, 10)),
        ([0, 1, 2], [0, 5, 10] * 40, (2, 10)),
        ([0, 1, 2] * 40, [1, 22, 0], (2, 22)),
        ([1, 22, 0], [0, 1, 2] * 40, (2, 22)),
        ([0, 1, 2] * 40, [3], (2, 3)),
        ([0, 5, 10] * 40, [0, 1, 2] * 20, (2, 10)),
        ([0, 0.1, 1], [0, 3], (1, 3)),
        ([0, 1, 2, 3] * 30, [0, 1] * 100, (1, 3)),
        ([0, 1] * 100, [0, 1, 2, 3], (1, 3)),
        ([0, 1, 2, 3] * 30, ["yes", "no"], (1, 3)),
        (["Exact", "Substitute"], ["Exact", "Irrelevant"], (2, 3)),
    ],
)
def test_two_scales_are_refused_by_name(merged, first, second, tops):
    with pytest.raises(
        InputError, match=r"file\d.csv is graded 0 to {}, but .*file\d.csv .* 0 to {} ".format(*tops)
    ):
        merged(graded(first, "a"), graded(second, "b"))


@pytest.mark.parametrize(
    "files",
    [
        ([0, 1, 2, 3] * 30, [0, 2]),
        ([0, 2], [0, 1, 2, 3] * 30),
        ([0, 1, 2, 3] * 5, [0, 1, 2] * 100),
        ([0, 1, 2] * 10, [0, 1, 3] * 10),
        ([0, 5, 10] * 40, [0, 3], [10]),
        ([0, 1, 2, 3] * 30, [0, 1] * 10),
        ([0, 1] * 100, ["yes", "no"]),
        ([0, 1, 2, 3], ["no"]),
        (["Partial", "Irrelevant"] * 30, ["Exact", "Partial"]),
        ([0, 1, 2, 3], [0, 0]),
    ],
)
def test_a_file_that_lacks_the_top_grade_is_on_the_scale(merged, files):
    judgments = merged(*(graded(grades, f"{place}-") for place, grades in enumerate(files)))
    assert judgments.grades.height == sum(map(len, files))


def test_a_strict_model_is_on_the_scale_that_it_was_given(merged):
    model = "query,docid,rating,source,top_grade\n" + "".join(f"q,m{n},2,model,10\n" for n in range(60))
    assert merged(graded([0, 10], "a"), model).grades.height == 62


@pytest.mark.parametrize("header", ["query,docid,rating,top_grade", "query,docid,Ann,Top Grade"])
def test_a_file_of_low_grades_can_state_its_scale(merged, header):
    low = header + "".join(f"\nq,b{n},1,3" for n in range(60))
    assert merged(low, graded([3], "a")).grades["grade"].to_list() == [1] * 60 + [3]


def test_a_settled_rating_counts_whatever_the_case_of_the_header(merged):
    assert merged(HEADER.upper() + "q,d,3,ann,,yes\nq,d,0,bo,,\n").grades.rows() == [("q", "d", 3)]


def test_a_score_is_refused_and_the_mistyped_pair_is_named(cli, write):
    write("judgments.csv", graded([0, 1, 2], "a"))
    write("sheet.csv", graded([22], "b"))
    Path("run.csv").write_text("query,docid,rank\nq,b0,1\n")
    listed = ("--judgments", "judgments.csv", "--judgments", "sheet.csv")
    cli("compare", "run.csv", write("new.csv", "query,docid,rank\nq,a1,1\n"), *listed).assert_refused(
        "0 to 2,", "0 to 22", "'b0' has 22"
    )


def test_results_say_how_much_rests_on_each_source(cli, write):
    rows = (
        "q,a,3,ann,,\nq,a,0,gpt,model,\nq,b,2,gpt,model,\nq,c,1,gpt,model,\nq,d,1,,mark,\nq,far,1,,clicks,\n"
    )
    write("judgments.csv", HEADER + rows)
    write("old.csv", "query,docid,rank\nq,a,1\n")
    write("new.csv", "query,docid,rank\n" + "".join(f"q,{doc},{n}\n" for n, doc in enumerate("abcde", 1)))
    result = cli("score", "judgments.csv", "new.csv", "--format", "json").json
    assert result["judgments_by_source"] == {"person": 1, "model": 2, "clicks": 1, "mark": 1}
    assert result["systems"]["new"]["judged"] == 0.8
    assert result["systems"]["new"]["sources"] == {"person": 0.25, "model": 0.5, "mark": 0.25}
    assert "Judged in the top 10: new 80.0%." in cli("score", "judgments.csv", "new.csv").out
    for command in ("compare", "gate"):
        shown = cli(command, "old.csv", "new.csv", "--judgments", "judgments.csv").out
        assert "of new: 25.0% by people, 50.0% by a model, 25.0% from marks." in shown
        assert "of old: 100.0% by people." in shown
