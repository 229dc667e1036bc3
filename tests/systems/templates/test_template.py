import pytest

from sidecar.errors import InputError
from sidecar.model import Query
from sidecar.systems.settings import SystemSettings
from sidecar.systems.templates import mustache
from sidecar.systems.templates.template import Requests, Template

SYSTEM = SystemSettings(index="shop", fields=("title",), params={"boost": 2})


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("#$query## #$keyword2## #$qOption.brand## title^##boost##", "steel kettle kettle acme title^2"),
        ("{{query}} ##boost##", "steel kettle ##boost##"),
    ],
)
def test_quepids_placeholders_count_only_in_its_templates(source, text):
    assert Template(source, SYSTEM).text(Query("1", "steel kettle", {"brand": "acme"})) == text


@pytest.mark.parametrize("escape", [mustache.escape_json, mustache.escape_url, bytes])
@pytest.mark.parametrize(
    "source",
    [
        '"{{query}}" title^{{boost}} "{{ query }}"',
        '"{{{query}}}" {{&query}}',
        "{{query}} {{#url}}{{query}}{{/url}}",
        "{{#toJson}}query{{/toJson}}",
        "{{#query}}<{{.}}>{{/query}}{{^query}}all{{/query}}",
        "{{=<% %>=}}<%query%> {{query}}",
        "{{.}} {{query.0}}",
        "no variable",
    ],
)
def test_a_template_that_is_rendered_once_gives_what_rendering_each_query_gives(source, escape):
    template = Template(source, SYSTEM, escape)
    for text in ["steel kettle", 'a "b" \\ {{boost}} 100% é', "", " ", "two\nlines", "0"]:
        for params in ({}, {"boost": 3}):
            expected = mustache.render(source, SYSTEM.params | params | {"query": text}, escape)
            assert template.text(Query("1", text, params)) == expected


@pytest.mark.parametrize(
    ("text", "cause"), [("a" * 50_000, "gives over"), ("\udcff", "not valid Unicode")], ids=["long", "broken"]
)
def test_a_template_that_is_rendered_once_still_refuses_bad_text(text, cause):
    with pytest.raises(InputError, match=cause):
        Template("{{query}}" * 100, SYSTEM).text(Query("1", text))


def test_a_keyword_may_have_spaces_around_it():
    assert Template("{{ keyword2 }}", SYSTEM).text(Query("1", "steel kettle")) == "kettle"


@pytest.mark.parametrize("name", ["keywords", "title-boost"])
def test_a_variable_without_a_value_is_named(name, caplog):
    Template("{{query}} {{keyword3}} {{" + name + "}}", SYSTEM).text(Query("1", "tea"))
    assert caplog.messages == [f"the template has no value for {name}, first for query 'tea'"]


def test_a_parameter_may_have_a_hyphen(caplog):
    source = '{"match": {"title": {"query": "{{query}}", "boost": {{title-boost}} }}}'
    system = SystemSettings(index="shop", template_source=source, params={"title-boost": 2})
    request = Requests("s", system, None).render_one(Query("1", "tea"))
    assert (request["query"]["match"]["title"]["boost"], caplog.messages) == (2, [])
