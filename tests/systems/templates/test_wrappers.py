"""Templates as people keep them rank as the plain request does."""

import json
from pathlib import Path

import pytest

from sidecar.formats.runs import read_run
from sidecar.model import Query
from sidecar.systems.settings import SystemSettings
from sidecar.systems.templates.template import Requests

CLAUSE = '{"multi_match": {"query": "{{query}}", "fields": ["title", "text"]}}'
PLAIN = '{"query": ' + CLAUSE + "}"
KEPT = {
    "console": f"GET products/_search\n{PLAIN}",
    "console with comments": f"# Try this\n// or this\n\npost /products/_search?pretty&size=3\r\n{PLAIN}\n",
    "triple quotes": PLAIN.replace('"{{query}}"', '"""{{query}}"""'),
    "stored": '{"script": {"lang": "mustache", "source": ' + PLAIN + "}}",
    "stored as text": json.dumps(
        {"_id": "t", "found": True, "script": {"lang": "mustache", "source": PLAIN}}
    ),
    "stored from the console": 'PUT _scripts/t\n{"script": {"source": """\n' + PLAIN + '\n"""}}',
    "search template": json.dumps(
        {"source": PLAIN.replace("title", "{{field}}"), "params": {"query": "sample", "field": "title"}}
    ),
    "clause": CLAUSE,
    "RRE": PLAIN.replace("{{query}}", "$query"),
    "console variable": PLAIN.replace("{{query}}", "${query}"),
}


def request(source, text="tea", **params):
    system = SystemSettings(index="products", template_source=source)
    return Requests("s", system, None).render_one(Query("1", text, params))


@pytest.mark.parametrize("source", KEPT.values(), ids=KEPT)
def test_the_request_is_the_plain_one(source):
    assert request(source, '27" $x {{y}}') == request(PLAIN, '27" $x {{y}}')


def test_each_is_scored_as_the_plain_request_is(cli, configure, write):
    others = "".join(f'[systems.s{at}]\nextends = "s"\ntemplate = "{at}.json"\n' for at in range(len(KEPT)))
    configure(f'template = "plain.json"\n{others}')
    write("plain.json", PLAIN)
    for at, source in enumerate(KEPT.values()):
        write(f"{at}.json", source)
    assert cli("evaluate", "--save-runs", "runs").code == 0

    def rankings(system):
        return read_run(Path("runs", f"{system}.jsonl")).to_dict()

    expected = rankings("s")
    assert any(expected.values())
    assert [name for at, name in enumerate(KEPT) if rankings(f"s{at}") != expected] == []


def test_a_script_in_triple_quotes_keeps_its_lines_and_quotes():
    source = '{"script_score": {"query": ' + CLAUSE + ', "script": {"source": """\n doc["a"] // b\n"""}}}'
    assert request(source)["query"]["script_score"]["script"] == {"source": '\n doc["a"] // b\n'}


def test_rres_other_placeholders_are_parameters():
    source = '{"size": $size, "query": {"match": {"$field": "$query $5"}}}'
    assert request(source, size=3, field="title") == {"size": 3, "query": {"match": {"title": "tea $5"}}}


REPEATED = '{"query": {"bool": {"should": ' + CLAUSE + ', "should": {"match": {"text": "water"}}}}}'


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (REPEATED, "the key 'should' twice"),
        ("// A comment\n" + REPEATED, "the key 'should' twice"),
        ('{"script": {"source": ' + REPEATED + "}}", "the key 'should' twice"),
        (f"GET products/_search?search_pipeline=rerank\n{PLAIN}", "sets search_pipeline"),
        (KEPT["console"] + "\n" + KEPT["console"], "several console requests"),
        ('{"id": "shop", "params": {"query": "{{query}}"}}', "set `template_id` to 'shop'"),
        (PLAIN.replace('"text"', '"text",'), "trailing comma"),
    ],
)
def test_what_would_change_the_ranking_is_refused(cli, configure, write, source, words):
    configure('template = "t.json"')
    write("t.json", source)
    cli("evaluate").assert_refused(words)
