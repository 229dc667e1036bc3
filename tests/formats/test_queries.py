import pytest

from sidecar.errors import InputError
from sidecar.formats.queries import read_queries
from sidecar.model import Query

FULL = Query("007", "red shoes", {"size": "9"}, ("head", "shoes"), 12.5)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "q.jsonl",
            '{"id":"007","text":"red shoes","params":{"size":"9"},"tags":["head","shoes"],"weight":12.5}',
        ),
        (
            "q.csv",
            'query_id,query,params,tags,weight\n007,red shoes,"{""size"": ""9""}","head, shoes",12.5\n',
        ),
        ("q.csv", "ID;Text;params.size;Tags;Frequency\n007;red shoes;9;head|shoes;12,5\n"),
    ],
)
def test_parameters_tags_and_weight(write, name, content):
    assert read_queries(write(name, content)) == (FULL,)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "kettle, 2 l\n\n  keyword \nkettle, 2 l\n"),
        ("q.txt", "```\nkettle, 2 l\nkeyword\n```\n"),
        ("q.txt", "query\nkettle, 2 l\nkeyword\n"),
        ("q.csv", "Top searches\n\nquery\nkettle, 2 l\nkeyword\n"),
        ("q.csv", '"kettle, 2 l"\nkeyword\n'),
        ("q.csv", 'query,information_need\n"kettle, 2 l",To boil\nkeyword,\n'),
        ("q.json", {"querySetQueries": [{"queryText": "kettle, 2 l"}, {"queryText": "keyword"}]}),
        ("q.json", ["kettle, 2 l", "keyword"]),
        ("q.jsonl", '{"queryText": "kettle, 2 l"}\n{"queryText": "keyword"}\n'),
    ],
)
def test_without_ids_the_text_is_the_id(write, name, content):
    assert read_queries(write(name, content)) == (Query(*["kettle, 2 l"] * 2), Query("keyword", "keyword"))


@pytest.mark.parametrize(
    "content",
    [
        "301\tcats & dogs\n",
        "<top>\n<num> Number: 301\n<title>\ncats &\n dogs\n\n<desc> Description:\nPets\n</top>\n",
        '<?xml version="1.0"?>\n<topics><topic number="301"><query>cats &amp; dogs</query></topic></topics>',
        '{"_id": 301, "text": "cats & dogs", "metadata": {}}\n',
    ],
)
def test_topics(write, content):
    assert read_queries(write("topics.txt", content)) == (Query("301", "cats & dogs"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,query\n1,a\n2,\n", "line 3: the query has no text"),
        ("id,query\n1,a\n1,b\n", "line 3: the query '1' came earlier with other text"),
        ("query,weight\na,1\na,2\n", "line 3: the query 'a' came earlier with other weight"),
        ("query,weight\na,-1\n", "line 2: the weight -1 is negative"),
        ("query;weight\na;1.200\n", "line 2: '1.200' may have thousands or decimals"),
        ("query,params\na,size=9\n", "line 2: params must be a JSON object"),
        ("query\n", "no queries"),
        ("1 0 a 1\n", "no query column"),
        ("<top>\n<num> 1\n</top>\n", "line 1: a topic needs"),
    ],
)
def test_a_fault_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_queries(write("queries.csv", content))


def test_queries_under_a_header_are_not_taken_for_qrels(write):
    queries = read_queries(write("q.csv", "query\niphone 12 pro 256\nipad 11 pro 128\n"))
    assert [query.text for query in queries] == ["iphone 12 pro 256", "ipad 11 pro 128"]
